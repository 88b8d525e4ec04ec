"""What the operations' requests share. Arguments that a request does not name are accepted and ignored."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, ValidationInfo

Text = Annotated[str, StringConstraints(min_length=1)]
Kind = Literal[
    "decision", "convention", "preference", "reference", "gotcha", "fact", "episode", "task", "open-question"
]
_MOST_FOR_AN_AGENT = 100


def _within_an_agents_limit(count: int, info: ValidationInfo) -> int:
    if count > _MOST_FOR_AN_AGENT and not (info.context or {}).get("is_person"):
        raise ValueError(f"must be at most {_MOST_FOR_AN_AGENT}")
    return count


Count = Annotated[
    int, Field(ge=1, json_schema_extra={"maximum": _MOST_FOR_AN_AGENT}), AfterValidator(_within_an_agents_limit)
]


class Attached(BaseModel):
    project_hint: Text | None = Field(None, description="Another project's path, remote or name.")
    thread: Text | None = Field(None, description="The briefing's THREAD.")


class Reading(Attached):
    max_chars: int = Field(30_000, ge=1000, le=400_000, description="Size of the texts returned.")


class OneMemory(BaseModel):
    memory_id: Text


class NoArguments(BaseModel):
    pass


def memory_ids_in(request: BaseModel) -> list[str]:
    """Returns the ids of the memories that a request names, and so would read or change."""
    named = request.model_dump(
        include={"memory_id", "memory_ids", "src", "dst", "links", "in_place_of"}, exclude_none=True
    )
    links = [link["dst"] for link in named.pop("links", ())]
    return [*links, *named.pop("memory_ids", ()), *named.values()]
