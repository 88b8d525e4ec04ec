"""What a search asks of a store, and what it gets back."""

from dataclasses import dataclass

from zm.store.records import Vector


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: tuple[str, ...]
    vector: "Vector | None"


@dataclass(frozen=True, slots=True)
class Evidence:
    """How well a text answers a query."""

    similarity: float | None  # Cosine, where both have a vector.
    coverage: float  # Share of the query's idf mass that the text holds.
    terms_matched: int
