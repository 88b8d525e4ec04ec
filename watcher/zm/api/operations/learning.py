"""Consent to learn with a language model, and learning now."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import Needs, operation
from zm.api.requests import NoArguments, Text
from zm.api.results import Json, memory_json
from zm.base.errors import Forbidden, InvalidInput, ZmError
from zm.base.times import to_iso
from zm.clients.lending import provider_for
from zm.learning.asking.asker import BudgetSpent
from zm.learning.asking.consent import Grant
from zm.learning.asking.provider import Provider
from zm.learning.lessons.folders import take_answers, write_requests
from zm.learning.lessons.requests import Request
from zm.learning.lessons.taking import Tally
from zm.store.records import EVERYWHERE, View

_OFF = "Learning is off. `zm learn on --with claude` starts it, and `zm learn run --requests DIR` needs no provider."


class LearnOn(BaseModel):
    provider: Text
    model: Text | None = None
    environment: dict[str, str] = {}  # The shell's, since that is where a client's provider is often chosen.
    keyring: dict[str, str] = {}
    dry_run: bool = False


@operation(needs=Needs.TURNS, in_project=False)
def learn_on(context: Context, request: LearnOn) -> Json:
    asker = context.core.asker
    provider = provider_for(context.paths, request.provider, request.model, request.environment)
    provider.check()
    plan = _plan(context, asker.backlog.all_projects(), provider)
    if not request.dry_run:
        asker.grants.give(request.provider, request.model, provider.variables, request.keyring)
        asker.begin(has_backlog=bool(plan["requests"]))
    kept = {"variables": sorted(provider.own), "secrets_in": asker.grants.place_of_secrets()}
    return learn_status(context, NoArguments()) | kept | plan


@operation(in_project=False)
def learn_off(context: Context, request: NoArguments) -> Json:
    context.core.asker.grants.withdraw()
    return learn_status(context, request)


@operation(needs=Needs.TURNS, in_project=False)
def learn_status(context: Context, request: NoArguments) -> Json:
    core, asker = context.core, context.core.asker
    state, here = asker.grants.state(), core.projects.find(context.place).id
    grant, provider = state.grant, None
    if grant:  # Without its secrets, so that no keyring is asked.
        with suppress(ZmError):
            provider = provider_for(context.paths, grant.provider, grant.model, grant.variables)
    projects = asker.backlog.all_projects()
    requests = asker.backlog.requests(asker.requests(context.settings, provider), projects, provider)
    return {
        "on": grant is not None,
        "provider": grant and grant.provider,
        "model": grant and grant.model,
        "destination": provider and provider.destination,
        "pending": _sessions_in([each for each in requests if each.project_id == here]),
        "pending_elsewhere": _sessions_in([each for each in requests if each.project_id != here]),
        "without_cues": sum(len(each.memories) for each in requests),
        "sent_today": state.sent_today,
        "daily_budget": context.settings.learn_daily_chars,
        "last_answer": state.last_answer_at and to_iso(state.last_answer_at),
        "failure": state.failure,
        "retry_at": to_iso(state.retry_at) if state.failure else None,
        "withheld": asker.backlog.objections(projects, provider) if provider else [],
    }


class LearnRun(BaseModel):
    dry_run: bool = False
    all_projects: bool = False
    requests: Text | None = None
    answers: Text | None = None
    environment: dict[str, str] = {}


@operation(needs=Needs.TURNS | Needs.MODEL)
def learn_run(context: Context, request: LearnRun) -> Json:
    core, asker, tally = context.core, context.core.asker, Tally()
    projects = asker.backlog.all_projects() if request.all_projects else [context.project.id]
    grant, uses_files = asker.grants.state().grant, request.requests or request.answers
    if request.dry_run and request.answers:
        raise InvalidInput("--dry-run says what would be sent, so it does not go with --answers.")
    if not (grant or uses_files or request.dry_run):
        raise Forbidden(_OFF)
    provider = _provider(context, grant, request.environment) if grant and not uses_files else None
    was_current = {each.id for each in core.store.memories.newest(View((*projects, EVERYWHERE)), 1 << 40)}
    result: Json = {"dry_run": request.dry_run, "stopped": None, "failed": False}
    if request.answers:
        _take_answers(context, Path(request.answers), projects, tally)
        result["failed"] = bool(tally.refused and not tally.requests)
    if request.dry_run or request.requests:
        result |= _plan(context, projects, provider, None if request.dry_run else request.requests)
    elif grant and provider:
        try:
            asker.run(grant, provider, context.settings, projects, tally, partial(context.report, "Asking the model"))
        except ZmError as error:
            result |= {"stopped": str(error), "failed": not isinstance(error, BudgetSpent)}
    while tally.requests and core.store.memories.count_without_vector() and core.embedder.is_at_work():
        context.report("Embedding", 0, 0)
        core.embedder.await_progress()
    touched = [each for each in map(core.store.memories.get, tally.touched) if each and each.id not in was_current]
    learned, candidates = ([each for each in touched if each.state == state] for state in ("current", "candidate"))
    return result | {
        "learned": len(learned),
        "candidates": len(candidates),
        "refused": tally.refused,
        "repeated": len(was_current.intersection(tally.touched)),
        "cued": tally.cued,
        "answered": tally.requests,
        "errors": tally.errors,
        "memories": list(map(memory_json, learned)),
    }


def _provider(context: Context, grant: Grant, environment: dict[str, str]) -> Provider:
    """A shell that chooses a login or a provider of its own counts whole, so that no key goes to another's host."""
    of_shell = provider_for(context.paths, grant.provider, grant.model, environment)
    return of_shell if of_shell.chooses_provider() else context.core.asker.provider(grant)


def _plan(context: Context, projects: Sequence[str], provider: Provider | None, folder: str | None = None) -> Json:
    """Says what would be sent, and writes the requests into the folder if there is one."""
    asker = context.core.asker
    maker = asker.requests(context.settings, provider)
    requests, characters = asker.backlog.requests(maker, projects, provider), 0
    for done, each in enumerate(requests):
        context.report("Preparing requests", done, len(requests))
        characters += len(maker.text_of(each))
    return {
        "destination": provider and provider.destination,
        "requests": len(requests),
        "characters": characters,
        "sessions": _sessions_in(requests),
        "projects": len({each.project_id for each in requests} - {EVERYWHERE}),
        "without_cues": sum(len(each.memories) for each in requests),
        "daily_budget": context.settings.learn_daily_chars,
        "withheld": asker.backlog.objections(projects, provider) if provider else [],
        **({"files": write_requests(Path(folder), maker, requests)} if folder else {}),
    }


def _take_answers(context: Context, folder: Path, projects: Sequence[str], tally: Tally) -> None:
    asker, report = context.core.asker, partial(context.report, "Taking answers")
    with asker.turn(partial(report, 0, 0)):
        requests = asker.backlog.requests(asker.requests(context.settings, None), projects, None)
        take_answers(folder, asker.taker, requests, tally, report)


def _sessions_in(requests: Sequence[Request]) -> int:
    return len({turn.session_id for each in requests for turn in each.turns})
