"""Putting items on a shelf, with two statements for any number of them."""

import hashlib
from collections.abc import Sequence

import msgspec

from longthread.knowledge.search.items import Item
from longthread.knowledge.search.postgres.shelves import Shelves
from longthread.knowledge.search.terms import bare_words, spell_out
from longthread.store.packing import storable

_PASSAGES = """
    INSERT INTO search_passages (shelf, hash, text, words)
    SELECT %(shelf)s, decode(hash, 'hex'), text, to_tsvector('search_words', words)
    FROM json_to_recordset(%(rows)s::json) AS new (hash text, text text, words text)
    ON CONFLICT DO NOTHING
"""
_PLACES = """
    WITH placed AS (
        INSERT INTO search_places
            (shelf, passage, kind, session_id, memory_id, note_id, ref, label, time, files, version, prose)
        SELECT
            %(shelf)s, (SELECT id FROM search_passages p WHERE p.hash = decode(new.hash, 'hex') AND shelf = %(shelf)s),
            kind, nullif(session, ''), CASE kind WHEN 'memory' THEN ref::integer END,
            CASE kind WHEN 'note' THEN ref::integer END, ref, label, time, files, version, prose
        FROM json_to_recordset(%(rows)s::json) AS new (
            hash text, kind text, session text, ref text, label text, time float8, files text, version text, prose bool
        )
        RETURNING passage, kind, time, prose
    )
    INSERT INTO search_vectors (model, passage, shelf, urgent, time)
    SELECT m.id, passage, m.shelf, kind IN ('memory', 'note'), time FROM placed, search_models m
    WHERE prose AND m.shelf = %(shelf)s ON CONFLICT DO NOTHING
"""


def shelve(shelves: Shelves, shelf: int, items: Sequence[Item]) -> None:
    passages, places = {}, []
    for item in items:
        where = {"kind": item.kind, "session": item.session, "ref": item.ref, "time": item.time}
        where |= {"label": storable(item.label), "files": storable("\n".join(item.files)), "version": item.version}
        for text, prose in item.passages:
            if (digest := digest_of(text).hex()) not in passages:
                passages[digest] = {"hash": digest, "text": text, "words": bare_words(spell_out(text))}
            places.append(where | {"hash": digest, "prose": prose})
    if places:
        shelves.run(_PASSAGES, shelf=shelf, rows=msgspec.json.encode([*passages.values()]).decode())
        shelves.run(_PLACES, shelf=shelf, rows=msgspec.json.encode(places).decode())


def digest_of(text: str) -> bytes:
    """Cryptographic, since on the common shelf one member's text could be made to stand in for another's."""
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
