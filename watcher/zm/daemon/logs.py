"""The daemon's log: bounded, redacted, and free of conversation."""

import logging
import sys
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from zm.base.errors import ZmError
from zm.memory.redaction import redact


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if not record.name.startswith("zm."):  # Libraries put what they were sent in their arguments.
            record.args = None
        return redact(super().format(record))

    def formatException(self, ei: Any) -> str:
        """Without the exception's message, which may quote what was being read."""
        kind, error, frames = ei
        cause = f": {error}" if isinstance(error, ZmError | OSError | ImportError) else ""
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__}{cause}"


def start_logging(file: Path, *, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [RotatingFileHandler(file, maxBytes=500_000, backupCount=1, encoding="utf-8")]
    if to_stderr:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("zm").setLevel(logging.INFO)
    logging.raiseExceptions = False
