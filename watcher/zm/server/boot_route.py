"""`zm boot` over HTTP, for a program that has no zero-memory of its own."""

import time
from typing import Literal

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from zm.base.errors import InvalidInput, problems_in
from zm.base.text import storable
from zm.briefing.boot.composing import Boot, Manifest, compose_boot
from zm.briefing.boot.formats import MEDIA_TYPES, render_boot
from zm.briefing.boot.limits import Limits
from zm.briefing.candidates import CandidateCache
from zm.server.backend import Backend
from zm.server.directory import Defaults, MemberDirectory
from zm.server.tools import defaults_of
from zm.server.visitors import visitor_of
from zm.store.team.databases.migrations import MIGRATIONS
from zm.store.team.store import MemberStore


class _Query(BaseModel):
    project: str | None = None
    limit: int = Field(Limits.memories, ge=1, le=1000)
    budget_tokens: int = Field(Limits.tokens, ge=100, le=1_000_000)
    format: Literal["text", "json", "toon"] = "text"
    no_header: bool = False


async def answer_boot(backend: Backend, request: Request) -> Response:
    try:
        query = _Query.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise InvalidInput(problems_in(error)) from None
    member, hint = visitor_of(request).member, query.project or defaults_of(request).project
    limits, search = Limits(query.limit, query.budget_tokens), backend.search_mode
    boot = await backend.run(lambda sql: _boot(MemberStore(sql, member), hint, limits, search))
    text = render_boot(boot, query.format, with_manifest=not query.no_header)
    return Response(text, media_type=MEDIA_TYPES[query.format])


def _boot(store: MemberStore, hint: str | None, limits: Limits, search_mode: str) -> Boot:
    started = time.monotonic()
    project = MemberDirectory(store, Defaults()).project_for_hint(storable(hint)) if hint else None
    candidates = CandidateCache(store.memories, at_least=limits.memories).of(project.id if project else None)
    latency_ms = round((time.monotonic() - started) * 1000)
    return compose_boot(
        Manifest("team server", len(MIGRATIONS), search_mode, project, latency_ms=latency_ms),
        [*candidates.pinned, *candidates.loops, *candidates.memories],
        candidates.rules,
        limits,
        total=len(candidates.pinned) + candidates.loop_count + candidates.memory_count,
    )
