"""In a large store only the likely memories are compared in full."""

import numpy as np

from zm.memory.drafts import Draft, memory_from
from zm.store.local.store import Store
from zm.store.matching import Query
from zm.store.records import NewMemory, View


def test_it_finds_what_comparing_all_would_and_sees_later_saves(tmp_path):
    chance, store = np.random.default_rng(1), Store(tmp_path / "store.db")
    topics = chance.normal(size=(300, 384))

    def near_topics(count):
        vectors = (topics[chance.integers(300, size=count)] + chance.normal(size=(count, 384))).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def save(texts, vectors):
        memories = [memory_from(Draft(text, "test", "project")) for text in texts]
        store.memories.save([NewMemory(each, each.id, vector) for each, vector in zip(memories, vectors, strict=True)])

    def found(term, vector, limit):
        return {memory.content for memory, _ in store.memories.match(Query(term, [term], vector), View(None), limit)}

    save([f"common {number}" for number in range(8000)], vectors := near_topics(8000))
    for query in near_topics(20):
        assert {f"common {number}" for number in np.argsort(vectors @ query)[-5:]} <= found("absent", query, 10)

    assert "common 7999" in found("common", None, 1)
    save(["common and new", "rare"], [query, np.roll(query, 1)])
    assert found("common", None, 1) == {"common and new"} and "rare" in found("rare", query, 50)
    store.close()
