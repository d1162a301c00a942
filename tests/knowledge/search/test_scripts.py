"""Scripts without spaces, and both normal forms of Unicode."""

from unicodedata import normalize

import pytest

from longthread.knowledge.history.hints import hint
from longthread.knowledge.history.query import Query
from longthread.knowledge.history.scan import scan
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.search.hints import strong_matches
from longthread.store.memories import Cause

# A fact, a message about it, and a message in the same language about something else.
CASES = [
    ("我们的发票必须在月底之前导出到财务系统", "请问发票怎么导出到财务系统", "我们的按钮是什么颜色"),
    (
        "デプロイの前に必ずデータベースを保存してください",
        "データベースを保存してからデプロイして",
        "色を変えてください",
    ),
    ("배포 전에 반드시 데이터베이스를 백업합니다", "데이터베이스 백업하고 배포해 주세요", "버튼 색상을 변경합니다"),
    ("ต้องสำรองฐานข้อมูลก่อนติดตั้งระบบ", "ช่วยสำรองฐานข้อมูลให้หน่อย", "เปลี่ยนสีของปุ่ม"),
    ("ត្រូវបម្រុងទុកទិន្នន័យមុនពេលដំឡើង", "សូមបម្រុងទុកទិន្នន័យ", "ប្តូរពណ៌ប៊ូតុង"),
    ("La clé privée est régénérée chaque été", "Régénérée, la clé privée ?", "Change la couleur du bouton"),
    ("Новый ключ действует в тестовой среде", "Новый ключ действует?", "Поменяй цвет кнопки"),
]


@pytest.mark.parametrize(("stored", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_search_and_hints_find_each_fact(home, rig, chat, find, catch_up, stored, asked):
    facts = [normalize(stored, fact) for fact, _, _ in CASES]
    session = chat("a", *facts, "Noted.")
    add_memories(rig.database, rig.checkout, list(map(Draft, facts)), Cause("user"))
    catch_up()

    def hints(text):
        past = strong_matches(home, rig.database, rig.checkout.project_id, session, text, range(99), 3, 60)
        return [match.ref for match in past], hint(rig.database, rig.checkout, text, [], "").count("\n- [")

    for ref, (fact, about, unrelated) in enumerate(CASES, 1):
        about = normalize(asked, about)
        assert [hit["text"] for hit in find(about)[:2]] == [fact, fact]
        assert scan(rig.database, session, range(1, 9), Query(about), 1).hits[0].ref == ref
        assert hints(about) == ([ref], 1), about
        assert hints(normalize(asked, unrelated)) == ([], 0), unrelated
