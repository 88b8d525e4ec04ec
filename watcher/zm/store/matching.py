"""What a search asks of a store, and what it gets back."""

from dataclasses import dataclass

from zm.store.records import Vector


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: tuple[str, ...]
    vector: "Vector | None"
    periods: tuple[tuple[float, float], ...] = ()  # Turns from these spans of time are preferred.


@dataclass(frozen=True, slots=True)
class Backdrop:
    """What a memory's match must be seen against, to tell it from luck."""

    population: int = 1  # How many memories were compared.
    query_weight: float = 1.0  # The query's idf mass, in words that only one memory holds.
    mean_similarity: float = 0.0  # Of all those memories to the query.
    near_query: float = 0.0  # The similarity of the runners-up to the query.
    near_memory: float = 0.0  # The similarity of this memory's own neighbours to it.


@dataclass(frozen=True, slots=True)
class Evidence:
    """How well a text answers a query."""

    similarity: float | None  # Cosine, where both have a vector.
    coverage: float  # Share of the query's idf mass that the text holds.
    terms_matched: int
    in_context: float = 0.0  # For a turn: about 0 to 1, with its neighbours and its session counted in.
    words_nearby: bool = False  # For a turn: it or a neighbour holds a word of the query.
    backdrop: Backdrop = Backdrop()
