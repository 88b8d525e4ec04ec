"""int8 all-MiniLM-L6-v2 on onnxruntime."""

import os
from collections.abc import Sequence

# Before the import, which would otherwise write a device id and upload events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers

from zm.search.model_files import ModelFiles
from zm.store.records import Vector


class OnnxModel:
    def __init__(self, files: ModelFiles) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # The arena would keep the memory of the longest text for good.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(files.weights), options, ["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer)).compile()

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
