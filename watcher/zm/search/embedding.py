"""Gives vectors to memories and turns that lack them, in the background."""

import logging
import threading

from zm.base import heap
from zm.base.errors import ZmError
from zm.base.priority import Foreground, lower_this_thread
from zm.search.encoder import MEMORY_TOKENS, Encoder
from zm.search.history import TURN_TOKENS
from zm.store.protocol import Embeddable, Store

log = logging.getLogger(__name__)

_BATCH = 16
_RETRY_SECONDS = 30


class Embedder:
    def __init__(self, store: Store, encoder: Encoder, foreground: Foreground, wanted: threading.Event) -> None:
        self._store = store
        self._encoder = encoder
        self._foreground = foreground
        self._wanted = wanted
        self.failure: str | None = None

    def backlog(self) -> int:
        if self._encoder.absence:
            return 0
        return self._store.memories.count_without_vector() + self._store.conversations.count_without_vector()

    def retry(self) -> None:
        self.failure = None
        self._wanted.set()

    def run(self) -> None:
        lower_this_thread()
        while True:
            heap.return_free_memory()
            self._wanted.wait()
            self._wanted.clear()
            try:
                while self._embed(self._store.memories, MEMORY_TOKENS) or self._embed(
                    self._store.conversations, TURN_TOKENS
                ):
                    self.failure = None
            except Exception as error:
                log.exception("Embedding failed")
                fault = f"Embedding failed ({type(error).__name__}); see `zm logs`."
                self.failure = str(error) if isinstance(error, ZmError) else fault
                self._wanted.wait(_RETRY_SECONDS)
                self._wanted.set()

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
