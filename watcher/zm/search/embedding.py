"""Gives vectors to memories and turns that lack them, in the background."""

import logging
import time

from zm.base import heap
from zm.base.errors import ZmError
from zm.base.priority import Foreground, lower_this_thread
from zm.base.worker import Worker
from zm.search.encoder import MEMORY_TOKENS, TURN_TOKENS, Encoder
from zm.store.local.store import Store
from zm.store.protocol import Embeddable

log = logging.getLogger(__name__)

_BATCH = 16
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
        try:
            if self._embed(memories, MEMORY_TOKENS) or self._embed(turns, TURN_TOKENS):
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

    def _embed(self, rows: Embeddable, max_tokens: int) -> bool:
        vectors = []
        for number, texts in rows.without_vector(_BATCH):
            self._foreground.give_way()
            vector = self._encoder.embed_row(texts, max_tokens)
            if vector is None:
                return False
            vectors.append((number, vector))
        if vectors:
            rows.set_vectors(vectors)
        return bool(vectors)
