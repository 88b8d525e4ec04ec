"""What the team store asks of a database."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol

from zm.store.records import Vector

Row = tuple[Any, ...]
Index = Literal["memory_index", "turn_index"]
Examined = tuple[float | None, Sequence[bool]]  # A row's cosine to the query, and whether it holds each term.

SIGN_INS = "sign-ins"  # Stands for a holder in the transactions on tokens.
WAIT_FOR_WRITERS_SECONDS = 15
# Up to this many rows in view, comparing them all is as quick as the index, and misses none.
ALL_COMPARED_UP_TO = 20_000


class Where(NamedTuple):
    sql: str
    values: Sequence[object]


class Labels(NamedTuple):
    """A search can be narrowed by any of these."""

    place: str
    kind: str = ""
    scope: str = ""


class Sql(Protocol):
    """This is one connection. Parameters are written `?`. Outside a transaction, each statement commits by itself."""

    @property
    def words(self) -> Mapping[str, str]:
        """Holds this dialect's way to say what migrations and queries leave open."""

    def joined(self, column: str) -> str:
        """Returns the aggregate that joins a column's numbers with commas."""

    @property
    def in_transaction(self) -> bool: ...

    def rows(self, query: str, *values: object, is_frequent: bool = False) -> list[Row]:
        """A query that `is_frequent` keeps its plan, so no value may call for another."""

    def run(self, statement: str, *values: object) -> int:
        """Returns how many rows it changed."""

    def transaction(self, holders: Collection[str] | None = None) -> AbstractContextManager[object]:
        """Those that share a holder run one at a time over all servers, and one without any runs alone. They may nest.

        So each holder's numbers are drawn in the order of commits.
        """

    def lock(self, holders: Collection[str]) -> None:
        """Adds holders to the present transaction."""

    def add_to_index(self, index: Index, number: int, labels: Labels, text: str) -> None: ...

    def remove_from_index(self, index: Index, where: Where) -> None: ...

    def set_vector(self, index: Index, number: int, vector: Vector) -> None: ...

    def vectors(self, index: Index, numbers: Sequence[int]) -> dict[int, Vector]:
        """Leaves out the rows that have none."""

    def holders(self, index: Index, where: Where, groups: Sequence[Sequence[str]], most: int) -> list[list[int]]:
        """Returns, for each group of terms, rows that hold them all."""

    def nearest(self, index: Index, where: Where, vector: Vector, limit: int, *, exact: bool) -> dict[int, float]:
        """Returns the cosines of the nearest rows, by row number."""

    def examine(self, numbers: Sequence[int], terms: Sequence[str], vector: "Vector | None") -> dict[int, Examined]:
        """Compares these rows of the memory index with a query."""

    def rewrite(self, indexes: Collection[Index]) -> bool:
        """Writes these indexes and their tables anew, without deleted rows. Returns False if a reader is in the way."""

    def empty_log(self) -> bool:
        """Empties the write-ahead log, if a client can reach it. Returns False if a reader is in the way."""


class Database(Protocol):
    def connect(self) -> AbstractContextManager[Sql]:
        """Whatever goes wrong with the database meanwhile is raised as StoreError."""

    def close(self) -> None: ...


def among(**allowed: Collection[object] | None) -> Where:
    """Each column must have one of its values. None allows any."""
    given = {column: values for column, values in allowed.items() if values is not None}
    conditions = [
        f"{column} IN ({', '.join('?' * len(values))})" if values else "1 = 0" for column, values in given.items()
    ]
    return Where(" AND ".join(conditions), [value for values in given.values() for value in values])
