"""Builds everything that depends on the store, and starts and stops the workers."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from zm.api.briefing_files import BriefingFiles
from zm.api.local_directory import LocalDirectory
from zm.api.services import Services
from zm.api.sources import Sources
from zm.base.clock import Clock
from zm.base.errors import StoreError, ZmError
from zm.base.files import make_private_folder
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.settings import LoadedSettings, Settings
from zm.base.worker import Worker
from zm.briefing.briefer import Briefer
from zm.briefing.cache import BriefingCache
from zm.briefing.commands import AwaitedCommands
from zm.briefing.freshening import Freshener
from zm.briefing.from_history import FromHistory
from zm.briefing.hook_responder import HookResponder
from zm.briefing.notices import Notices
from zm.briefing.reminders import Reminders
from zm.briefing.tool_notes import ToolNotes
from zm.capture.backfill import Backfill
from zm.capture.bare import files_of
from zm.capture.entries import Entry, TranscriptFormat
from zm.capture.follower import Follower
from zm.capture.mirror import Mirror
from zm.capture.tailer import Tailer
from zm.capture.transcripts import recognise
from zm.clients.client import Client
from zm.clients.lending import provider_for
from zm.clients.table import CLIENTS, title_of
from zm.consent.decisions import Consent
from zm.learning.asking.asker import Asker
from zm.learning.asking.backlog import Backlog
from zm.learning.asking.consent import LearningConsent
from zm.learning.learner import Learner
from zm.learning.lessons.adopting import Adopter
from zm.learning.lessons.taking import AnswerTaker
from zm.learning.worker import LearningWorker
from zm.memory.branch_following import BranchFollower
from zm.memory.curation import Curator
from zm.memory.imports.following import FollowedNotes
from zm.memory.memories import MemoryService
from zm.memory.repository.file_sync import MemoryFileSync
from zm.memory.review import Review
from zm.memory.rules import Rules
from zm.projects.places import Place
from zm.projects.registry import ProjectRegistry
from zm.search.embedding import Embedder
from zm.search.encoder import Encoder
from zm.sessions.usage import UsageDetector
from zm.store.backups import all_copies
from zm.store.local.store import Store
from zm.store.records import Project, SessionKey, Turn
from zm.sync.worker import Syncer
from zm.upkeep.backing_up import BackupMaker
from zm.upkeep.correcting import correct_prompts, is_correction_due
from zm.upkeep.erasing import Eraser
from zm.upkeep.housekeeping import Housekeeping
from zm.upkeep.scrubbing import Scrubber

log = logging.getLogger(__name__)

CAPTURE_WAIT_SECONDS = 2
_MIRROR_ATTEMPTS = 5
_STOP_WAIT_SECONDS = 0.3


class Core:
    def __init__(
        self, paths: Paths, clock: Clock, foreground: Foreground, loaded: Callable[[], LoadedSettings]
    ) -> None:
        """Raises StoreError."""

        def settings() -> Settings:
            return loaded().settings

        try:
            make_private_folder(paths.data)
        except OSError as error:
            raise StoreError(f"The folder {paths.data} cannot be used: {error.strerror}.") from None
        is_first_store = not (paths.store_file.exists() or all_copies(paths))
        self.store = Store(paths.store_file)
        self.encoder = Encoder(
            on_loaded=lambda: self.embedder.wake(), cache=paths.state / "shop-talk.vectors", threads=2
        )
        self.embedder = Embedder(self.store, self.encoder, foreground)

        self.projects = ProjectRegistry(self.store.projects)
        self.consent = Consent(paths, self.store.ledger, self.projects, clock)
        self.cache = BriefingCache(paths.state)
        self.repository = MemoryFileSync(
            self.store.memories, self.projects, self.cache.drop_mentions, self.embedder.wake, paths.data
        )
        self.memories = MemoryService(self.store, self.encoder, on_changed=self._note_change)
        self.curator = Curator(self.store, self.memories)
        self.rules = Rules(self.store, on_changed=self.cache.drop_mentions)
        self.review = Review(self.store, self.memories)
        self.branches = BranchFollower(self.store.memories, self.memories, self.projects)
        self.usage = UsageDetector(self.store, self.memories)
        learner = Learner(self.store, self.memories, self.curator, self.branches)
        self.learning = LearningWorker(
            learner, self.usage, foreground, self.embedder.wake, lambda: history.refresh_commands()
        )

        self.sources = Sources(paths)
        self.followed_notes = FollowedNotes(
            self.store,
            self.memories,
            self.curator,
            self.consent,
            lambda place: self.sources.notes_folders(place) if settings().follow_client_notes else (),
            self.embedder.wake,
        )

        freshener = Freshener(self.repository, self.followed_notes, self.branches, self.review)

        self.syncer = Syncer(
            self.store,
            self.projects,
            self.consent,
            paths,
            foreground,
            loaded,
            self.cache.drop_mentions,
            self._note_sync,
        )
        history = FromHistory(self.store, self.encoder, self.projects, self.consent.is_project_ignored, title_of)
        self.briefer = Briefer(
            self.store,
            self.encoder,
            self.memories,
            title_of,
            self.syncer.warning,
            freshener,
            self.review,
            history,
        )
        self.briefing_files = BriefingFiles(paths, self.projects, self.consent, self.briefer, settings)
        self.awaited_commands = AwaitedCommands(paths.state, self.store.memories)
        reminders = Reminders(self.store)
        tool_notes = ToolNotes(self.store, self.memories, self.briefer, reminders, self._open_project)
        notices = Notices(self.store, self.review, title_of)
        self.hook_responder = HookResponder(
            self.store, self.projects, self.consent, self.briefer, tool_notes, reminders, notices, self.cache
        )
        self.services = Services(
            self.store,
            self.encoder,
            LocalDirectory(self.store, self.projects, self.consent, self.repository, freshener, self.syncer.uploads),
            self.memories,
            self.curator,
            self.rules,
            self.briefer.candidate_cache,
            self.embedder.wake,
        )

        self.mirror = Mirror(paths.state, self.consent)
        self.forms = [client.transcripts for client in CLIENTS.values()]
        self.tailer = Tailer(self.store, self.consent, self.projects, foreground)
        self.follower = Follower(
            self.tailer,
            self.store.conversations,
            self.consent,
            forms=self.forms,
            sources=self.sources.all,
            scan_interval=lambda: settings().scan_interval_seconds,
            on_turns=self.note_turns,
        )
        self.backfill = Backfill(self.tailer, self.follower, self.store.conversations, self.consent)

        self.asker = Asker(
            self.store.lessons,
            LearningConsent(paths),
            self.consent,
            Backlog(self.store, self.projects, self.consent),
            AnswerTaker(
                self.store, self.memories, Adopter(self.store, self.memories, self.curator, self.encoder, self.branches)
            ),
            partial(provider_for, paths),
            settings,
            self._prepare_to_learn,
            self._note_arrivals,
        )

        self._settings = settings
        self.backups = BackupMaker(paths, self.store)
        self.eraser = Eraser(paths, self.store, self.repository, foreground, self._empty_mirrors, self._renew_briefings)
        self.scrubber = Scrubber(paths, self.store, foreground, self._empty_mirrors, self._renew_briefings)
        self.housekeeping = Housekeeping(
            {
                "Erasing": self.eraser.finish,
                "Scrubbing": self.scrubber.scrub_if_due,
                "Correcting prompts": lambda: correct_prompts(self.store, self.forms, self._note_corrections),
                "Renewing briefing files": self.briefing_files.refresh,  # A pause ends with no event.
                "Following branches": self.branches.follow,
                "Ending memories": self.review.retire_ended,
                "Erasing old sessions": lambda: self.eraser.erase_old_if_due(settings().keep_sessions_days),
                "Backing up": self._back_up,
                "Pruning mirror files": lambda: self.mirror.prune(self.store.conversations),
            }
        )
        self.workers = (
            self.follower,
            self.embedder,
            self.learning,
            self.asker,
            self.housekeeping,
            self.syncer,
            _Verifier(self.store),
        )
        if is_first_store:  # It holds nothing from before today's rules.
            self.scrubber.note_scrubbed()
            correct_prompts(self.store, [], self._note_corrections)
        if self.eraser.repeat_missed() or self.scrubber.is_due() or is_correction_due(self.store):
            self.housekeeping.wake()

    def start(self) -> None:
        for worker in self.workers:
            worker.start()

    def catch_up(self) -> None:
        """Waits briefly until what has just been said is captured, and has been learned from."""
        self.follower.catch_up(CAPTURE_WAIT_SECONDS)
        self.learning.catch_up()

    def announce(self, session: SessionKey, transcript: str | None) -> None:
        """Has the session's transcript read. It may have grown, and may lie where nothing is watching."""
        form = CLIENTS[session.client].transcripts
        if transcript:
            path = os.path.realpath(transcript)
            self.follower.announce(path, self._own_format(path) or form)
        elif form.bare:
            for folder in (source.folder for source in self.sources.all() if source.form is form):
                for path in files_of(session.session_id, form, folder):
                    self.follower.announce(path, form)

    def _own_format(self, path: str) -> TranscriptFormat | None:
        """Clients copy and run each other's hooks, so whoever announces a transcript need not have written it."""
        with suppress(OSError):
            return self.follower.format_of(path) or (recognise(path, self.forms) if os.path.isfile(path) else None)
        return None

    def take_entries(self, client: Client, entries: Sequence[Entry]) -> bool:
        """Mirrors the turns that came with a hook. Returns whether the plugin can let go of them."""
        if not entries:
            return True
        try:
            for file in self.mirror.append(client.name, entries):
                self.follower.announce(os.path.realpath(file), client.transcripts)
        except OSError as error:
            failure = f"Turns cannot be mirrored to {error.filename or 'disk'}: {error.strerror}."
            self.follower.failures["mirror"] = failure
            return False
        self.follower.failures.pop("mirror", None)
        return True

    def capture_session(self, session: SessionKey) -> None:
        if session.client in CLIENTS:
            self.announce(session, None)
        self.follower.catch_up(CAPTURE_WAIT_SECONDS)

    def _open_project(self, place: Place) -> Project | None:
        return (
            None
            if self.consent.ignore_marker(place, is_urgent=True)
            else self.projects.get(self.projects.find(place).id)
        )

    def _note_change(self, memory_id: str) -> None:
        self.repository.note_change(memory_id)
        self.cache.drop_mentions(memory_id)
        self.embedder.wake()  # It may have been given cues.

    def note_turns(self, turns: list[Turn]) -> None:
        self.learning.note_turns(turns)
        self.briefing_files.refresh()

    def _prepare_to_learn(self) -> None:
        self.catch_up()
        self.encoder.wait()

    def _note_arrivals(self) -> None:
        self.awaited_commands.refresh()
        self.briefing_files.refresh()
        self.embedder.wake()

    def _note_corrections(self) -> None:
        self.learning.catch_up()
        self._renew_briefings()

    def _note_sync(self) -> None:
        self._note_arrivals()
        if self.store.erasing.is_unfinished():
            self.housekeeping.wake()

    def close(self, *, is_final: bool = True) -> None:
        for worker in self.workers:
            worker.stop(_STOP_WAIT_SECONDS)
        try:
            self.consent.persist()
            if is_final:
                self._back_up(stopping=True)
        except (ZmError, OSError):
            log.exception("Cannot finish with the store")
        with suppress(StoreError):
            self.store.close()

    def _back_up(self, *, stopping: bool = False) -> None:
        if self._settings().backups and self.store.is_in_place():
            self.backups.make_if_due(stopping=stopping)

    def _renew_briefings(self) -> None:
        """Drops or rewrites what was made from stored texts that have since changed."""
        self.cache.drop_all()
        self.awaited_commands.refresh()
        self.briefing_files.refresh()
        self.embedder.wake()

    def _empty_mirrors(self) -> None:
        self.follower.request_scan()
        for _ in range(_MIRROR_ATTEMPTS):
            if not (unread := self.mirror.prune(self.store.conversations, keep_recent=False)):
                return
            self.follower.catch_up(CAPTURE_WAIT_SECONDS)
        raise StoreError(f"{unread[0]} has not been read yet. `zm status` says why.")


class _Verifier(Worker):
    """Checks the store once, after the start."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    def step(self) -> None:
        try:
            self._store.verify()
        except StoreError:
            log.exception("The store failed its check")
