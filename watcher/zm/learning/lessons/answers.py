"""The form of a model's answers. They are untrusted, so whatever is not named here is ignored."""

import json
import re
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from zm.base.errors import InvalidInput, problems_in

MAX_ANSWER_CHARACTERS = 500_000

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_OPENING = re.compile(r'\{\s*"')


class Malformed(InvalidInput):
    pass


class Quote(BaseModel):
    turn: int
    quote: str


class Proposal(BaseModel):
    action: Literal["add", "repeat", "replace"] = "add"
    known: str | None = None
    lesson: str | None = None
    kind: str | None = None
    sure: bool = False
    said: list[Quote] = Field(max_length=200)
    cues: list[str] | None = None
    before: list[str] | None = None


class LessonsAnswer(BaseModel):
    lessons: list[Proposal] = Field(max_length=200)


class Cued(BaseModel):
    label: str
    cues: list[str]


class CuesAnswer(BaseModel):
    notes: list[Cued]


Answer = TypeVar("Answer", LessonsAnswer, CuesAnswer)


def parse(text: str, form: type[Answer]) -> Answer:
    """Models wrap their JSON in a code fence or a sentence, whatever they are told."""
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise Malformed(f"it is longer than {MAX_ANSWER_CHARACTERS:,} characters.")
    text = _THINKING.sub("", text)
    try:
        start = opening.start() if (opening := _OPENING.search(text)) else len(text)
        return form.model_validate(json.JSONDecoder(strict=False).raw_decode(text, start)[0])
    except ValidationError as error:
        raise Malformed(problems_in(error)) from None
    except (ValueError, RecursionError):
        raise Malformed("it holds no whole JSON object.") from None


def schema_of(form: type[BaseModel]) -> dict[str, Any]:
    """Returns the strict form that providers can enforce: every field is required, and nothing is null."""
    whole = form.model_json_schema()

    def strict(schema: dict[str, Any]) -> dict[str, Any]:
        schema = schema.get("anyOf", [schema])[0]
        schema = whole["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        kept = {key: schema[key] for key in ("type", "enum") if key in schema}
        if "properties" in schema:
            properties = {name: strict(each) for name, each in schema["properties"].items()}
            return kept | {"properties": properties, "required": list(properties), "additionalProperties": False}
        return kept | ({"items": strict(schema["items"])} if "items" in schema else {})

    return strict(whole)
