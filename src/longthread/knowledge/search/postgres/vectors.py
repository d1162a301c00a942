"""Vectors in pgvector. They stay on the server, which compares a query with as many as it needs to."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from longthread.knowledge.search.catalog import Places, Scores
from longthread.knowledge.search.postgres.shelves import Shelves
from longthread.knowledge.search.vectors import DAMPING, Comparison

_FEW = 4_000  # places; the vectors of so many are all compared
_PROMISING, _NEAREST = 1_000, 200  # which are compared if there are more
_SAMPLE = 1_000  # the newest vectors of each shelf give the mean
_DAYS_KEPT = 30  # the vectors of a model that nobody uses

_MODELS = "search_models WHERE shelf = ANY (%(both)s) AND name = %(name)s"
_EMBEDDED = "search_vectors WHERE model = ANY (%(models)s) AND dimensions = {dimensions}"
# Left alone, an HNSW scan ends after its first candidates, however few of them are on the member's shelves.
_SCAN_ON = "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 200"


class ServerVectors:
    def __init__(self, shelves: Shelves, model_name: str) -> None:
        self._on, self._name = shelves, model_name

    def count_waiting(self) -> int:
        query = """
            SELECT sum(CASE WHEN m.id IS NULL
                THEN (SELECT count(DISTINCT passage) FROM search_places p WHERE p.shelf = s.id AND prose)
                ELSE (SELECT count(*) FROM search_vectors WHERE model = m.id AND dimensions IS NULL)
            END)
            FROM search_shelves s LEFT JOIN search_models m ON m.shelf = s.id AND name = %(name)s
            WHERE s.id = ANY (%(both)s)
        """
        return int(self._on.value(query, name=self._name) or 0)

    def adopt(self, dimensions: int) -> None:
        current = f"SELECT count(*) FROM {_MODELS} AND dimensions = %(dimensions)s AND used_on = current_date"
        touch = "UPDATE search_models SET used_on = current_date WHERE shelf = ANY (%(both)s) AND name = %(name)s"
        retire = f"""
            DELETE FROM search_models WHERE shelf = ANY (%(both)s)
            AND (used_on < current_date - {_DAYS_KEPT} OR name = %(name)s AND dimensions <> %(dimensions)s)
        """
        begin = """
            WITH new AS (
                INSERT INTO search_models (shelf, name, dimensions) SELECT unnest(%(both)s), %(name)s, %(dimensions)s
                ON CONFLICT DO NOTHING RETURNING id, shelf
            )
            INSERT INTO search_vectors (model, passage, shelf, urgent, time)
            SELECT new.id, passage, shelf, bool_or(kind IN ('memory', 'note')), min(time)
            FROM new JOIN search_places USING (shelf) WHERE prose GROUP BY 1, 2, 3
        """
        if self._on.value(current, name=self._name, dimensions=dimensions) < len(self._on.both):
            with self._on.locked(self._on.both):
                for change in touch, retire, begin:
                    self._on.run(change, name=self._name, dimensions=dimensions)

    def waiting(self, most: int, *, only_urgent: bool) -> dict[int, str]:
        query = f"""
            SELECT passage, (SELECT text FROM search_passages WHERE id = passage)
            FROM (SELECT id FROM {_MODELS}) AS m, LATERAL (
                SELECT passage, urgent, time FROM search_vectors
                WHERE model = m.id AND dimensions IS NULL AND urgent >= %(urgent)s
                ORDER BY urgent DESC, time DESC LIMIT %(most)s
            ) AS next
            ORDER BY urgent DESC, time DESC LIMIT %(most)s
        """
        return {row[0]: row[1] for row in self._on.run(query, name=self._name, urgent=only_urgent, most=most)}

    def save(self, vectors: Mapping[int, Scores]) -> None:
        change = f"""
            UPDATE search_vectors v SET vector = new.vector, dimensions = vector_dims(new.vector)
            FROM unnest(%(passages)s::bigint[], %(vectors)s::halfvec[]) AS new (passage, vector)
            WHERE v.passage = new.passage AND v.dimensions IS NULL AND model IN (SELECT id FROM {_MODELS})
        """
        with self._on.locked(self._on.both):
            self._on.run(change, name=self._name, passages=list(vectors), vectors=[*map(_literal, vectors.values())])

    def compare(self, query: Scores, places: Places, promise: Scores, /) -> Comparison | None:
        models = [row.id for row in self._on.run(f"SELECT id FROM {_MODELS}", name=self._name)]
        self._on.run("SET LOCAL plan_cache_mode = force_custom_plan")  # a member may have a few vectors, or most
        if (mean := self._mean(models, len(query))) is None:
            return None
        chosen = np.flatnonzero(promise)
        if len(chosen) > _FEW:
            chosen = chosen[np.argpartition(promise[chosen], -_PROMISING)[-_PROMISING:]]
        passages = set(places.passage_ids[chosen].tolist())
        if len(chosen) < len(promise):  # under a filter too, since meaning is scaled by the best match of all
            passages.update(self.nearest(models, query))
        products = f"""
            SELECT string_agg(passage::text, ','),
                string_agg(inner_product(vector, %(query)s::halfvec)::real::text, ','),
                string_agg(inner_product(vector, %(mean)s::halfvec)::real::text, ',')
            FROM {_EMBEDDED.format(dimensions=len(query))} AND passage = ANY (%(passages)s::bigint[])
        """
        vectors = {"query": _literal(query), "mean": _literal(mean)}
        ((ids, cosines, shared),) = self._on.run(products, models=models, passages=_array(passages), **vectors)
        if not ids:
            return None
        return Comparison(np.fromstring(ids, np.int64, sep=","), _numbers(cosines), _numbers(shared), query, mean)

    def nearest(self, models: list[int], query: Scores) -> list[int]:
        """The nearest vectors by the HNSW index.

        If its scan gives up among other members' vectors, compare them all.
        """
        distance = f"vector::halfvec({len(query)}) <#> %(query)s::halfvec({len(query)})"
        embedded = _EMBEDDED.format(dimensions=len(query))
        self._on.run(_SCAN_ON)
        for order in distance, f"({distance}) + 0":  # no index gives the second
            nearest = f"SELECT passage FROM {embedded} ORDER BY {order} LIMIT {_NEAREST}"
            if len(rows := self._on.run(nearest, models=models, query=_literal(query))) == _NEAREST:
                break
        return [row.passage for row in rows]

    def _mean(self, models: list[int], dimensions: int) -> Scores | None:
        query = f"""
            SELECT count(*), avg(vector)::text FROM unnest(%(models)s::integer[]) AS m (id), LATERAL (
                SELECT vector FROM search_vectors WHERE model = m.id AND dimensions = {dimensions}
                ORDER BY passage DESC LIMIT {_SAMPLE}
            ) AS newest
        """
        ((count, average),) = self._on.run(query, models=models)
        return _numbers(average[1:-1]) * np.float32(count / (count + DAMPING)) if count else None


def _literal(vector: Scores) -> str:
    return f"[{','.join(f'{each:.5f}' for each in vector.tolist())}]"


def _array(ids: set[int]) -> str:
    return f"{{{','.join(map(str, ids))}}}"


def _numbers(text: str) -> NDArray[np.float32]:
    return np.fromstring(text, np.float32, sep=",")
