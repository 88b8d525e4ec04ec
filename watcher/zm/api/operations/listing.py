"""Lists memories without a query."""

import os

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.history.evidence import with_evidence
from zm.api.operation import Needs, operation
from zm.api.requests import Count, Kind, Text
from zm.api.results import Json
from zm.api.scopes import view_for
from zm.memory.imports.importer import file_of
from zm.memory.lifetime import has_ended
from zm.memory.staleness import Staleness
from zm.store.records import Memory


class ListMemories(BaseModel):
    kinds: list[Kind] | None = None
    scopes: list[Text] | None = None
    source: Text | None = None
    k: Count | None = None


@operation(needs=Needs.TURNS)
def list_memories(context: Context, request: ListMemories) -> Json:
    """The newest comes first."""
    stored, view = context.core.store.memories, view_for(context, request.scopes, request.kinds)
    memories = [each for each in stored.newest(view, stored.count(view)) if not has_ended(each)]
    if request.source:
        memories = [each for each in memories if _is_from(each, request.source, context)]
    shown = Staleness(context.core.memories, context.place, context.project.id).judged(memories[: request.k])
    return {"memories": [with_evidence(context.core.store, each) for each in shown], "total": len(memories)}


def _is_from(memory: Memory, file: str, context: Context) -> bool:
    if memory.source is None:
        return False
    wanted = os.path.realpath(os.path.join(context.caller.folder, os.path.expanduser(file)))
    source = os.path.realpath(os.path.join(context.place.root, os.path.expanduser(file_of(memory))))
    return source == wanted or os.path.basename(source) == file
