"""The lines of a whole export. Each is an object with one member, whose name says what it holds."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from zm.base.redaction import redact
from zm.base.text import storable
from zm.sync import wire

Text = Annotated[str, AfterValidator(lambda text: redact(storable(text)))]
Key = Annotated[str, AfterValidator(storable), Field(min_length=1, max_length=4096)]
Time = Annotated[float, Field(ge=0, lt=1e11)]
Position = Annotated[int, Field(ge=-(1 << 62), lt=1 << 62)]


class ProjectLine(wire.Repository):
    folders: list[Key] = Field([])  # Where it lay, by which `zm project adopt` finds it.


class MemoryLine(wire.Entry):
    state: Literal["current", "forgotten", "superseded", "closed", "candidate", "rejected"] = "current"  # type: ignore[assignment]
    uses: int = Field(0, ge=0, lt=1 << 31)
    origins: list[str] = Field([])  # The projects in which a personal memory was saved.


class _OfSession(BaseModel):
    client: wire.Label
    session_id: Key
    project_id: str


class WorkLine(_OfSession):
    branch: wire.Label | None
    last_at: Time


class TurnLine(_OfSession):
    key: Key
    position: Position
    at: Time
    role: wire.Label
    text: Text
    is_read_by_model: bool = False


class FactLine(_OfSession):
    key: Key
    position: Position
    at: Time
    kind: wire.Label
    subject: Text
    detail: Text
    failed: bool | None
    exit_code: Position | None
    signature: Text | None
    folder: Text


class SayingLine(BaseModel):
    memory_id: wire.MemoryId
    turn_key: Key
    session_id: Key
    at: Time
    start: Position
    end: Position


class LinkLine(BaseModel):
    source: wire.Label
    target: wire.Label
    type: wire.Label
    project_id: str


FORMS: dict[str, type[BaseModel]] = {
    "project": ProjectLine,
    "memory": MemoryLine,
    "work": WorkLine,
    "turn": TurnLine,
    "fact": FactLine,
    "saying": SayingLine,
    "link": LinkLine,
}
