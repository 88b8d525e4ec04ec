"""Gathers a boot briefing straight from the disk, with no daemon and no model."""

import os
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from zm.api.boot_settings import BootSettings, load_boot_settings
from zm.base.errors import ZmError
from zm.base.paths import Paths, working_folder
from zm.base.times import DAY
from zm.briefing.boot.composing import Boot, Manifest, compose_boot
from zm.briefing.boot.limits import Limits
from zm.briefing.candidates import CandidateCache
from zm.briefing.handoff import HANDOFF_SHARE, handoff_lines
from zm.consent.markers import project_ignore_markers
from zm.consent.reach import CheckoutFinder
from zm.install.locations import command_paths
from zm.memory.repository.preview import show_checkout
from zm.memory.staleness import Staleness
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm.search import model_files
from zm.sessions.handoff import Handoffs
from zm.sessions.neighbours import Neighbours
from zm.store.local.checkout_memories import CheckoutMemories
from zm.store.local.conversations import Conversations
from zm.store.local.history import History
from zm.store.local.ledger import Ledger
from zm.store.local.lessons import Lessons
from zm.store.local.projects import Projects
from zm.store.local.snapshot import Snapshot
from zm.store.records import Project
from zm_shims.offline import is_paused, is_switched_off


def read_boot(project_hint: str | None, limits: Limits, started: float) -> Boot:
    """Reads the briefing, and turns any fault into its status. `started` is by the monotonic clock."""
    paths = command_paths()
    settings, problems = load_boot_settings(paths.config_file)
    manifest = Manifest(str(paths.store_file), None, _search_mode(paths, settings), None, problems=problems)
    try:
        if settings.boot == "off":
            return Boot(manifest, "info", "switched off by the setting boot", is_switched_off=True)
        if is_switched_off(os.environ) or is_paused(str(paths.state)):
            return Boot(manifest, "info", "paused, by `zm pause` or ZM_OFF", is_switched_off=True)
        with closing(Snapshot(paths.store_file)) as store:
            manifest = replace(manifest, schema=store.schema)
            boot = _from_store(store, manifest, project_hint, settings, limits)
    except ZmError as error:
        boot = Boot(manifest, "warn", str(error))
    except (ValueError, TypeError):  # A row that is not what was written.
        boot = Boot(manifest, "warn", f"The store {paths.store_file} is damaged. Run `zm doctor`.")
    return replace(boot, manifest=replace(boot.manifest, latency_ms=round((time.monotonic() - started) * 1000)))


def _search_mode(paths: Paths, settings: BootSettings) -> str:
    folder = (
        Path(os.path.expanduser(settings.model_dir)) if settings.model_dir else model_files.find(paths.model_record)
    )
    return "hybrid" if folder and model_files.files_in(folder) else "keyword"


def _from_store(store: Snapshot, manifest: Manifest, hint: str | None, settings: BootSettings, limits: Limits) -> Boot:
    projects = ProjectRegistry(Projects(store, lambda: None))
    if hint is None:
        place = locate(working_folder())
    else:
        place = projects.place_for_hint(os.path.abspath(hint) if os.path.isdir(hint) else hint)
    project = projects.find(place)
    manifest = replace(manifest, project=project)
    found = CheckoutFinder().of_same_repository(place, Ledger(store).marked_folders())
    for marker in project_ignore_markers(place, projects, found):
        return Boot(manifest, "info", f"switched off here by {marker}")
    stored, staleness = CheckoutMemories(store), Staleness(None, place, project.id, hurried=True)
    skipped = show_checkout(stored, projects, place, command_paths().data)
    candidates = CandidateCache(stored, limits.memories, Lessons(store, stored).sessions_by_memory).of(project.id)
    hides_text = settings.boot == "hide-text"
    if hides_text and skipped:  # A file is named after its text.
        skipped = ("Some memory files were skipped. `zm status` names them.",)
    return compose_boot(
        replace(manifest, problems=(*manifest.problems, *skipped)),
        sorted(
            staleness.to_brief([*candidates.pinned, *candidates.loops, *candidates.memories]),
            key=lambda each: each.stale,
        ),
        staleness.judged_rules(candidates.rules),
        limits,
        total=len(candidates.pinned) + candidates.loop_count + candidates.memory_count,
        handoff=_handoff(store, projects, place, project, settings, limits),
        hides_text=hides_text,
    )


def _handoff(
    store: Snapshot, projects: ProjectRegistry, place: Place, project: Project, settings: BootSettings, limits: Limits
) -> list[str]:
    def is_ignored(other: Project) -> bool:
        return any(project_ignore_markers(locate(root), projects, ()) for root in projects.roots(other))

    now, conversations, history = time.time(), Conversations(store), History(store)
    handoffs = Handoffs(
        conversations, history, Neighbours(conversations, history, projects, is_ignored), settings.ack_words
    )
    handoff = handoffs.latest(project, place, now - settings.handoff_ttl_days * DAY, None, hurried=True)
    if handoff is None or settings.brief_handoff_chars == 0:
        return []
    from zm.clients.table import title_of

    size = max(min(limits.budget.share(HANDOFF_SHARE), settings.brief_handoff_chars or limits.budget.size), 400)
    return handoff_lines(handoff, own=False, now=now, title_of=title_of, budget=limits.budget, size=size)
