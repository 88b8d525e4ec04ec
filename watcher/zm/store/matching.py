"""What a search asks of a store, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from zm.store.records import Vector

LONG_CHARACTERS = 400  # A longer memory is matched passage by passage.


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: tuple[str, ...]
    vector: "Vector | None"
    term_weights: Mapping[str, float] = field(default_factory=dict)  # For memories: scales a term's rarity.


@dataclass(frozen=True, slots=True)
class CorpusStats:
    """What a memory's match must be seen against, to tell it from luck."""

    population: int = 1  # How many memories were compared.
    query_weight: float = 1.0  # The query's idf mass, in words that only one memory holds.
    near_query: float = 0.0  # The similarity to the query of the nearest tenth of them, without the very nearest.
    near_memory: float = 0.0  # The similarity of this memory's own neighbours to it.
    term_weights: tuple[float, ...] = ()  # Of the query's terms, in their order.


@dataclass(frozen=True, slots=True)
class Evidence:
    """How well a text answers a query."""

    similarity: float | None  # Cosine, where both have a vector.
    coverage: float  # Share of the query's idf mass that the text holds.
    terms_matched: int
    corpus: CorpusStats = CorpusStats()
    passage: int | None = None  # Of a long memory, the one that answers best.
