"""int8 all-MiniLM-L6-v2 on onnxruntime."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

# Before the import, which would otherwise write a device id and upload events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers

from zm.base.files import write_atomically
from zm.search.model_files import ModelFiles
from zm.store.records import Vector


class OnnxModel:
    def __init__(self, files: ModelFiles, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False  # The arena would keep the memory of the longest text for good.
        options.log_severity_level = 3
        with ThreadPoolExecutor(1) as beside:  # A prompt may be waiting for both.
            tokenizer = beside.submit(lambda: tokenizers.Tokenizer.from_file(str(files.tokenizer)).compile())
            self._session = onnxruntime.InferenceSession(str(files.weights), options, ["CPUExecutionProvider"])
        self._tokenizer = tokenizer.result()

    def embed(self, text: str, max_tokens: int) -> Vector:
        """Embeds one text at a time, since in a batch quantisation lets texts shift each other's vectors."""
        encoding = self._tokenizer.encode(
            text[: max_tokens * 10], padding=None, truncation=tokenizers.Truncation(max_tokens)
        )
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self._session.run(None, inputs)[0][0].mean(axis=0)
        vector: Vector = pooled / np.linalg.norm(pooled)
        return vector

    def has_word(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def embed_each(self, texts: Sequence[str], max_tokens: int) -> Vector:
        """Returns a matrix with a row for each text."""
        return np.array([self.embed(text, max_tokens) for text in texts])

    def embed_each_once(self, texts: Sequence[str], max_tokens: int, cache: Path | None) -> Vector:
        """As `embed_each`. The first text is always embedded, which shows whether the cache is of this model."""
        first, key = self.embed(texts[0], max_tokens), hashlib.blake2b(repr((texts, max_tokens)).encode()).digest()
        with suppress(OSError, ValueError):
            if cache and (kept := cache.read_bytes()).startswith(key + first.tobytes()):
                return np.frombuffer(kept[len(key) :], np.float32).reshape(len(texts), len(first))
        vectors = self.embed_each(texts, max_tokens)
        if cache:
            with suppress(OSError):
                write_atomically(cache, key + vectors.tobytes(), durable=False)
        return vectors
