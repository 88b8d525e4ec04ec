"""What every request works with: the database, the embedding model and a few threads."""

import threading
from collections.abc import Callable
from typing import TypeVar

import anyio

from zm.api.services import Services
from zm.briefing.candidates import CandidateCache
from zm.memory.curation import Curator
from zm.memory.memories import MemoryService
from zm.memory.rules import Rules
from zm.search.encoder import Encoder
from zm.server.directory import Defaults, MemberDirectory
from zm.store.team.databases.sql import Database, Sql
from zm.store.team.snapshots import Snapshots
from zm.store.team.store import MemberStore

Result = TypeVar("Result")

_READERS = 3


class Backend:
    def __init__(self, database: Database, encoder: Encoder, workers: int) -> None:
        self.database = database
        self.encoder = encoder
        self.vectors_wanted = threading.Event()
        self.snapshots = Snapshots()
        # More threads than this only take the interpreter from each other, unless they wait for a lock.
        self.readers = anyio.Semaphore(_READERS, fast_acquire=True)
        self._workers = anyio.CapacityLimiter(workers)

    @property
    def search_mode(self) -> str:
        return "keyword" if self.encoder.absence else "hybrid"

    async def run(self, work: Callable[[Sql], Result]) -> Result:
        def connected() -> Result:
            with self.database.connect() as sql:
                return work(sql)

        return await anyio.to_thread.run_sync(connected, limiter=self._workers)

    def services(self, store: MemberStore, defaults: Defaults) -> Services:
        memories = MemoryService(store, self.encoder, on_changed=lambda _: self.vectors_wanted.set())
        return Services(
            store,
            self.encoder,
            MemberDirectory(store, defaults),
            memories,
            Curator(store, memories),
            Rules(store, on_changed=lambda _: None),
            CandidateCache(store.memories),
            self.vectors_wanted.set,
        )
