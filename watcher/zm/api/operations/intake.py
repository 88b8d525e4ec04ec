"""Takes the memories and conversations that other programs hand over."""

import hashlib
from typing import Literal

from pydantic import BaseModel, Field

from zm.api.context import Context
from zm.api.operation import Effect, tool
from zm.api.requests import Kind, Text
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import Forbidden, InvalidInput
from zm.capture.chunks import batch_from_chunk
from zm.learning.learner import INGESTED, source_of
from zm.memory.drafts import Draft, memory_from, safe
from zm.store.records import SessionKey


class ImportMemory(BaseModel):
    content: Text
    kind: Kind
    target: Literal["personal", "core", "project"]
    source_path: Text
    source_hash: Text = Field(description="A second call with the same hash is skipped.")
    project_hint: Text | None = None
    source_tool: Text | None = None


@tool(Effect.ADDS)
def import_memory(context: Context, request: ImportMemory) -> Json:
    """For programs: import a memory from a file."""
    attachment = context.attachment
    draft = Draft(
        request.content,
        request.source_tool or context.caller.client,
        attachment.project_id,
        request.kind,
        request.target,
        source=request.source_path,
    )
    memory = memory_from(draft)
    key = _key("imported", memory.project_id, request.source_hash)
    if context.services.store.journal.note(key):
        return {"skipped": True}
    added = context.services.memories.take_in([memory], attachment.project_id)
    context.services.store.journal.set_note(key, clock.now())
    context.services.want_vectors()
    return {"skipped": False, "memory_id": added[0].id} if added else {"skipped": True, "deduplicated": True}


class IngestConversation(BaseModel):
    transcript_chunk: str = Field(max_length=200_000, description="Lines that start with `user: ` or `assistant: `.")
    chunk_hash: Text
    client: Text
    conversation_id: Text
    project_hint: Text | None = None
    source_kind: Literal["transcript", "document", "history"] = "transcript"
    recalled_ids: list[Text] = Field([], max_length=200)
    probe: bool = Field(False, description="Only tell whether this hash is known.")


@tool(Effect.ADDS)
def ingest_conversation(context: Context, request: IngestConversation) -> Json:
    """For programs whose conversations are not captured otherwise. Needs capture on."""
    core = context.core
    attachment = context.attachment
    if attachment.place is None or attachment.project_id is None:
        raise InvalidInput("scope_target_required: no project is attached. Pass project_hint.")
    if not core.consent.verdict(attachment.place).capture:
        raise Forbidden("Capture is off for this project, so nothing was stored. Only the user can turn it on.")
    if core.consent.is_paused(context.caller.variables):
        raise Forbidden("The user has paused capture, so nothing was stored.")
    session = SessionKey(safe(request.client, 60), safe(request.conversation_id, 200))
    key = _key(INGESTED, attachment.project_id, request.chunk_hash)
    duplicate = context.services.store.journal.note(key) is not None
    if duplicate or request.probe:
        return {"duplicate": duplicate, "memories_created": 0, "memory_ids": []}
    if not request.transcript_chunk.strip():
        raise InvalidInput("transcript_chunk: may be empty only with probe.")
    is_dialogue = request.source_kind == "transcript"
    batch = batch_from_chunk(
        request.transcript_chunk,
        key,
        request.recalled_ids,
        session,
        attachment.place,
        attachment.project_id,
        is_dialogue=is_dialogue,
    )
    turns = core.store.conversations.append(batch)
    context.services.store.journal.set_note(key, clock.now())
    core.note_turns(turns)
    sources = {source_of(turn) for turn in turns}
    made = [
        memory.id
        for memory in context.services.store.memories.touched(session=session)
        if memory.source in sources and memory.state == "current"
    ]
    return {"duplicate": False, "memories_created": len(made), "memory_ids": made}


def _key(action: str, project_id: str, given_hash: str) -> str:
    return f"{action} {hashlib.blake2b(f'{project_id} {given_hash}'.encode(), digest_size=16).hexdigest()}"
