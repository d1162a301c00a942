"""Whatever the store gains, `migrate` must be told what to do with it."""

from sqlalchemy import Integer

from longthread.admin.migrate import tables
from longthread.background.dreamer.table import TASKS
from longthread.store.schema import metadata


def test_every_table_is_handled_in_one_way():
    copied = [table for family in tables.FAMILIES for table in (family.head, *family.parts)]
    handled = [*copied, *tables.MERGED, *tables.MATCHED, *tables.LEFT_BEHIND]
    assert sorted(table.name for table in handled) == sorted(metadata.tables)


def test_every_integer_id_is_mapped():
    columns = [column for table in metadata.tables.values() for column in table.c if isinstance(column.type, Integer)]
    numbered = {column.table for column in columns if column.name == "id"}
    assert numbered <= {*tables.RENUMBERED, *tables.UNNUMBERED, *tables.MATCHED, *tables.LEFT_BEHIND}
    citing = {column.name for column in columns if column.name.endswith("_id") or column.foreign_keys}
    assert citing == {"project_id", "memory_id"}


def test_every_dreamer_task_says_what_its_keys_are():
    assert tables.DREAM_SUBJECTS.keys() == TASKS.keys()
