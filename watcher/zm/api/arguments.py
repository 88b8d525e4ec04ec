"""The tools' arguments, named as in the original zero-memory. Any others are accepted and ignored."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints

Text = Annotated[str, StringConstraints(min_length=1)]
Kind = Literal[
    "decision", "convention", "preference", "reference", "gotcha", "fact", "episode", "task", "open-question"
]
Count = Annotated[int, Field(ge=1, le=100)]


class Attached(BaseModel):
    project_hint: Text | None = Field(None, description="Another project: its path, git remote or name.")
    thread: Text | None = Field(None, description="The THREAD token from the briefing.")


class Reading(Attached):
    max_chars: int = Field(30_000, ge=1000, le=400_000, description="Size of the texts returned.")


class Link(BaseModel):
    dst: Text = Field(description="A memory id.")
    type: Literal["supersedes", "relates_to", "contradicts", "derived_from"]


class Remember(Attached):
    content: Text = Field(description="One self-contained statement, with its reason.")
    kind: Kind = Field("fact", description="task and open-question stay open until close_loop.")
    scope: Text | None = Field(
        None,
        description="project (default); personal: the user's preferences; core: true in any project; team: shared.",
    )
    paths: list[Text] = Field([], description="Files or globs that it is about.")
    cues: list[Text] = Field(
        [],
        max_length=3,
        description="Tasks for which this matters, as the user might ask, in other words than content.",
    )
    pinned: bool = Field(False, description="Always brief it. Only when the user asks for that.")
    links: list[Link] = Field([], max_length=10, description="supersedes retires the memory that this one replaces.")


class Recall(Reading):
    query: Text
    k: Count = 12
    kinds: list[Kind] | None = None
    scopes: list[Text] | None = Field(
        None, description='Default: project, team, personal and core. ["*"]: all projects.'
    )


class BuildContext(Reading):
    topic: Text = Field(description="The task at hand.")
    max_tokens: int = Field(2400, gt=0)
    scopes: list[Text] | None = None
    conversation_id: Text | None = None


class SearchHistory(Reading):
    query: Text
    k: Count = 10
    all_projects: bool = False


class OneMemory(BaseModel):
    memory_id: Text


class Forget(OneMemory):
    reason: Text | None = None


class SessionReceipt(Attached):
    since: AwareDatetime | None = Field(None, description="ISO time with Z or an offset. Default: the session's start.")


class Amend(OneMemory):
    content: Text | None = None
    kind: Kind | None = None
    paths: list[Text] | None = None
    cues: list[Text] | None = Field(None, max_length=3)
    pinned: bool | None = None


class Challenge(OneMemory):
    reason: Text
    evidence: Text | None = None


class MakeLink(BaseModel):
    src: Text
    dst: Text
    type: Text = Field(description="For memories: supersedes, contradicts, relates_to or derived_from.")


class Move(BaseModel):
    memory_ids: list[Text] = Field(min_length=1, max_length=200)
    scope: Text | None = None
    project_hint: Text | None = None


class Share(OneMemory, Attached):
    scope: Text = Field("team", description="team.<name> for a user who is in several teams.")


class PromoteRule(OneMemory):
    applies_scope: Text | None = Field(None, description="project: only this one. Absent: every project.")
    rule_text: Text | None = Field(None, max_length=2000)
    applies_when: Text | None = Field(None, max_length=400)
    force: bool = False


class ImportMemory(BaseModel):
    content: Text
    kind: Kind
    target: Literal["personal", "core", "project"]
    source_path: Text
    source_hash: Text = Field(description="A second call with the same hash is skipped.")
    project_hint: Text | None = None
    source_tool: Text | None = None


class IngestConversation(BaseModel):
    transcript_chunk: str = Field(max_length=200_000, description="Lines that start with `user: ` or `assistant: `.")
    chunk_hash: Text
    client: Text
    conversation_id: Text
    project_hint: Text | None = None
    source_kind: Literal["transcript", "document", "history"] = "transcript"
    recalled_ids: list[Text] = Field([], max_length=200)
    probe: bool = Field(False, description="Only tell whether this hash is known.")


def memory_ids_in(given: BaseModel) -> list[str]:
    """The memories that a call names, and so would read or change."""
    named = given.model_dump(include={"memory_id", "memory_ids", "src", "dst", "links"})
    links = [link["dst"] for link in named.pop("links", ())]
    return [*links, *named.pop("memory_ids", ()), *named.values()]
