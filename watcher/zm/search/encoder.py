"""The embedding model, which may be absent, loading or broken. Without it, search is by keyword."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zm.base import heap
from zm.search.model_files import ModelFiles, files_in
from zm.search.passages import spans_of
from zm.search.shop_talk import SHOP_TALK
from zm.store.records import Vector

if TYPE_CHECKING:
    from zm.search.onnx_model import OnnxModel

_NOT_DOWNLOADED = "the embedding model is not downloaded; run `zm model download`"
_PROMPT_TOKENS = 64
_CUE_TOKENS = 48
_PASSAGE_TOKENS = 128
_CUE_WEIGHT = 0.5  # Of each, against 1 for the text.
_MOST_PASSAGES = 64  # Later ones are found by their words.
_NEAREST_SHOP_TALK = 3

MEMORY_TOKENS = 256
TURN_TOKENS = 64  # A turn's opening says what it is about: twice as much finds sessions no better.


class Encoder:
    def __init__(
        self, on_loaded: Callable[[], None] = lambda: None, cache: Path | None = None, threads: int = 1
    ) -> None:
        """The file `cache` spares later loads the embedding of the shop talk, which is half of their time.

        A second thread embeds one text a quarter sooner, and so is for where texts do not come in crowds.
        """
        self._threads = threads
        self._cache = cache
        self._on_loaded = on_loaded
        self._files: ModelFiles | None = None
        self._model: OnnxModel | None = None
        self._loader: threading.Thread | None = None  # Until it is started.
        self._shop_talk: Vector | None = None
        self._last_prompt: tuple[int, Vector | None] = 0, None
        self._lock = threading.Lock()
        self._settled = threading.Event()
        self._settled.set()
        self.absence: str | None = _NOT_DOWNLOADED

    def use(self, folder: Path | None, *, at_once: bool = True) -> None:
        """Loads the model from this folder in the background, now or at the first `wait`, unless there is one."""
        with self._lock:
            if self._model or not self._settled.is_set() or folder is None:
                return
            files = files_in(folder)
            if files is None:
                self.absence = f"{folder} does not hold the embedding model; run `zm model download`"
            elif files != self._files:
                self._files, self.absence = files, None
                self._settled.clear()
                self._loader = threading.Thread(target=self._load, args=[files], name="model", daemon=True)
        if at_once:
            self.wait(0)

    def wait(self, seconds: float = 20) -> None:
        """Waits until the model has loaded or failed to."""
        if self._loader:
            with self._lock:
                loader, self._loader = self._loader, None
            if loader:
                loader.start()
        self._settled.wait(seconds)

    def embed(self, text: str, max_tokens: int) -> "Vector | None":
        return self._model.embed(text, max_tokens) if self._model else None

    def embed_prompt(self, text: str) -> "Vector | None":
        """A prompt is compared with memories and then with sessions, so the last one's vector is kept."""
        key, vector = self._last_prompt
        if key != hash(text) or vector is None:
            vector = self.embed(text, _PROMPT_TOKENS)
            self._last_prompt = hash(text), vector
        return vector

    def embed_row(self, texts: Sequence[str], max_tokens: int) -> "Vector | None":
        """Blends a row's text, which comes first, and its cues into one vector, so that cues cost no RAM."""
        if self._model is None:
            return None
        text, *cues = texts
        vector = self._model.embed(text, max_tokens)
        if cues:
            vector = vector + _CUE_WEIGHT * self._model.embed_each(cues, _CUE_TOKENS).sum(axis=0)
            vector /= float(vector @ vector) ** 0.5
        return vector

    def embed_memory(self, texts: Sequence[str]) -> "Vector | None":
        """Returns the vector of a memory and its cues. For a long one, those of its passages follow as further rows."""
        whole, passages = self.embed_row(texts, MEMORY_TOKENS), spans_of(texts[0])[:_MOST_PASSAGES]
        if whole is None or self._model is None or not passages:
            return whole
        import numpy as np

        return np.vstack(
            [whole, self._model.embed_each([texts[0][start:end] for start, end in passages], _PASSAGE_TOKENS)]
        )

    def lacks(self, word: str) -> bool:
        """Returns whether the model has to spell the word out of pieces."""
        return self._model is not None and not self._model.has_word(word)

    def ordinariness(self, vector: Vector) -> float:
        """Returns the similarity to the nearest few things that are said in any software project."""
        if self._shop_talk is None:
            return 0.0
        return float(sum(sorted(self._shop_talk @ vector)[-_NEAREST_SHOP_TALK:])) / _NEAREST_SHOP_TALK

    def _load(self, files: ModelFiles) -> None:
        try:
            from zm.search.onnx_model import OnnxModel

            model = OnnxModel(files, self._threads)
            self._shop_talk = model.embed_each_once(SHOP_TALK, 32, self._cache)
            self._model = model
        except ImportError as error:
            self.absence = f"{error.name} has no build for this Python; run the deploy script with Python 3.13"
        except Exception as error:  # onnxruntime's errors share no other base.
            self.absence = (
                f"the embedding model in {files.tokenizer.parent} does not load ({type(error).__name__}); "
                "delete it, then run `zm model download` and `zm daemon restart`"
            )
        self._settled.set()
        heap.return_free_memory()
        self._on_loaded()
