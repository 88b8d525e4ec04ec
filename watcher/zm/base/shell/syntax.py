"""The tree that a command line is parsed into."""

from collections.abc import Sequence
from dataclasses import dataclass

# Stands for whatever only running the command would tell. No real argument can hold it.
UNKNOWN = "\0"


@dataclass(slots=True)
class Text:
    text: str
    is_quoted: bool = False


@dataclass(slots=True)
class Parameter:
    """`$name` or `${name[subscript]operator argument}`. Arithmetic is a parameter without a name."""

    name: str
    is_quoted: bool
    subscript: str = ""
    operator: str = ""
    argument: "Word" = ()


@dataclass(slots=True)
class Substitution:
    """`$(body)`, or `<(body)` and `>(body)`, which stand for the name of a pipe."""

    body: "Node"
    is_quoted: bool
    is_pipe: bool = False


@dataclass(slots=True)
class Braces:
    """`{a,b}` or `{1..3}`."""

    choices: list["Word"]


Part = Text | Parameter | Substitution | Braces
Word = Sequence[Part]


@dataclass(slots=True)
class Assignment:
    name: str
    values: list[Word]
    is_array: bool
    appends: bool
    sets_element: bool


@dataclass(slots=True)
class Redirection:
    """The target of a here-document is its body."""

    operator: str
    target: Word


@dataclass(slots=True)
class Command:
    assignments: list[Assignment]
    words: list[Word]
    redirections: list[Redirection]


@dataclass(slots=True)
class Pipeline:
    stages: list["Node"]


@dataclass(slots=True)
class Block:
    statements: list["Node"]
    is_and_list: bool = False  # They are joined by `&&`, except for the branches that stand for `||`.


@dataclass(slots=True)
class Subshell:
    body: "Node"


@dataclass(slots=True)
class Redirected:
    body: "Node"
    redirections: list[Redirection]


@dataclass(slots=True)
class Branches:
    """Exactly one of them runs. An `if` without an `else` has an empty block as its last branch."""

    branches: list["Node"]


@dataclass(slots=True)
class ForLoop:
    variable: str
    values: list[Word]
    body: "Node"


@dataclass(slots=True)
class WhileLoop:
    condition: "Node"
    body: "Node"


@dataclass(slots=True)
class Function:
    name: str
    body: "Node"


Node = Command | Pipeline | Block | Subshell | Redirected | Branches | ForLoop | WhileLoop | Function


def literal(word: Word) -> str:
    """The word without its quotes, and with UNKNOWN for each expansion."""
    return "".join(part.text if isinstance(part, Text) else UNKNOWN for part in word)
