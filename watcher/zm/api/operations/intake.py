"""The tools through which other programs hand over memories and conversations."""

import hashlib
import time

from zm.api import arguments
from zm.api.results import Json
from zm.api.services import Caller, Services, attach
from zm.base.errors import Forbidden, InvalidInput
from zm.capture.chunks import batch_from_chunk
from zm.learning.learner import INGESTED, source_of
from zm.memory.drafts import Draft, memory_from, safe
from zm.store.records import SessionKey


def import_memory(services: Services, caller: Caller, given: arguments.ImportMemory) -> Json:
    attachment = attach(services, caller, given.project_hint)
    draft = Draft(
        given.content,
        given.source_tool or caller.client,
        attachment.project_id,
        given.kind,
        given.target,
        source=given.source_path,
    )
    memory = memory_from(draft)
    key = _key("imported", memory.project_id, given.source_hash)
    if services.store.journal.note(key):
        return {"skipped": True}
    added = services.memories.take_in([memory], attachment.project_id)
    services.store.journal.set_note(key, time.time())
    services.want_vectors()
    return {"skipped": False, "memory_id": added[0].id} if added else {"skipped": True, "deduplicated": True}


def ingest_conversation(services: Services, caller: Caller, given: arguments.IngestConversation) -> Json:
    machine = services.require_machine("Consent to capture is given on a machine")
    attachment = attach(services, caller, given.project_hint)
    if attachment.place is None or attachment.project_id is None:
        raise InvalidInput("scope_target_required: no project is attached. Pass project_hint.")
    if not machine.consent.verdict(attachment.place).capture:
        raise Forbidden("Capture is off for this project, so nothing was stored. Only the user can turn it on.")
    session = SessionKey(safe(given.client, 60), safe(given.conversation_id, 200))
    key = _key(INGESTED, attachment.project_id, given.chunk_hash)
    duplicate = services.store.journal.note(key) is not None
    if duplicate or given.probe:
        return {"duplicate": duplicate, "memories_created": 0, "memory_ids": []}
    if not given.transcript_chunk.strip():
        raise InvalidInput("transcript_chunk: may be empty only with probe.")
    is_dialogue = given.source_kind == "transcript"
    batch = batch_from_chunk(
        given.transcript_chunk,
        key,
        given.recalled_ids,
        session,
        attachment.place,
        attachment.project_id,
        is_dialogue=is_dialogue,
    )
    turns = machine.store.conversations.append(batch)
    services.store.journal.set_note(key, time.time())
    machine.on_turns(turns)
    sources = {source_of(turn) for turn in turns}
    made = [
        memory.id
        for memory in services.store.memories.touched(session=session)
        if memory.source in sources and memory.state == "current"
    ]
    return {"duplicate": False, "memories_created": len(made), "memory_ids": made}


def _key(action: str, project_id: str, given_hash: str) -> str:
    return f"{action} {hashlib.blake2b(f'{project_id} {given_hash}'.encode(), digest_size=16).hexdigest()}"
