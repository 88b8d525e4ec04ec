"""Gives vectors to memories and turns that lack them, in the background."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from zm.base import heap
from zm.base.errors import ZmError
from zm.base.priority import Foreground, lower_this_thread
from zm.base.worker import Worker
from zm.search.encoder import TURN_TOKENS, Encoder
from zm.store.local.store import Store
from zm.store.protocol import Embeddable
from zm.store.records import Vector

log = logging.getLogger(__name__)

_BATCH = 64
_THREADS = 2
_RETRY_SECONDS = 30
_POLL_SECONDS = 0.05


class Embedder(Worker):
    first_rest = None

    def __init__(self, store: Store, encoder: Encoder, foreground: Foreground) -> None:
        super().__init__()
        self._store = store
        self._encoder = encoder
        self._foreground = foreground
        self.failure: str | None = None

    def backlog(self) -> int:
        if self._encoder.absence:
            return 0
        return self._store.memories.count_without_vector() + self._store.conversations.count_without_vector()

    def is_at_work(self) -> bool:
        return not (self._encoder.absence or self.failure)

    def retry(self) -> None:
        self.failure = None
        self.wake()

    def await_progress(self) -> None:
        if self.is_running:
            time.sleep(_POLL_SECONDS)
        else:
            self.step()

    def step(self) -> float | None:
        """Embeds one batch, of memories as long as there are any."""
        memories, turns = self._store.memories, self._store.conversations
        embed_turn = partial(self._encoder.embed_row, max_tokens=TURN_TOKENS)
        try:
            if self._embed(memories, self._encoder.embed_memory) or self._embed(turns, embed_turn):
                self.failure = None
                return 0
        except Exception as error:
            log.exception("Embedding failed")
            fault = f"Embedding failed ({type(error).__name__}); see `zm logs`."
            self.failure = str(error) if isinstance(error, ZmError) else fault
            return _RETRY_SECONDS
        heap.return_free_memory()
        return None

    def _run(self) -> None:
        lower_this_thread()
        super()._run()

    def _embed(self, rows: Embeddable, embed: Callable[[Sequence[str]], "Vector | None"]) -> bool:
        def embed_politely(row: tuple[int, Sequence[str]]) -> "Vector | None":
            self._foreground.give_way()
            return None if self.is_stopping else embed(row[1])

        waiting = [] if self._encoder.absence else rows.without_vector(_BATCH)
        if not waiting:
            return False
        self._encoder.wait()
        # The model lets go of the interpreter while it runs. The threads inherit this one's low priority.
        with ThreadPoolExecutor(_THREADS if len(waiting) == _BATCH else 1) as threads:
            found = zip(waiting, threads.map(embed_politely, waiting), strict=True)
            vectors = [(number, vector) for (number, _), vector in found if vector is not None]
        if vectors:
            rows.set_vectors(vectors)
        return bool(vectors)
