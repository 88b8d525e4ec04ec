"""The daemon's log: bounded, redacted, and free of conversation."""

import logging
import re
import sys
import time
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, NamedTuple

from zm.base.errors import ZmError
from zm.base.redaction import redact

_RECORD_START = re.compile(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ ([A-Z]+) ", re.MULTILINE)
_TAIL_BYTES = 32_000
_GENERAL_REMEDY = "`zm logs` has the details, and `zm doctor` checks whether it lasts."


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if not record.name.startswith("zm."):  # Libraries put what they were sent in their arguments.
            record.args = None
        return redact(super().format(record))

    def formatException(self, ei: Any) -> str:
        """Leaves out the exception's message, which may quote what was being read."""
        kind, error, frames = ei
        cause = f": {error}" if isinstance(error, ZmError | OSError | ImportError) else ""
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__}{cause}"


class LoggedError(NamedTuple):
    at: float
    message: str
    remedy: str


def last_error(file: Path) -> LoggedError | None:
    """Reads the error from the log, so that what ended an earlier daemon counts too."""
    try:
        with file.open("rb") as log:
            log.seek(max(file.stat().st_size - _TAIL_BYTES, 0))
            records = _RECORD_START.split(log.read().decode(errors="replace"))
    except OSError:
        return None
    for at, level, text in reversed(list(zip(records[1::3], records[2::3], records[3::3], strict=True))):
        if level == "ERROR":
            summary, *trace = text.strip().splitlines() or [""]
            kind, _, cause = trace[-1].partition(": ") if trace else ("", "", "")
            message = f"{summary}: {cause or kind}" if trace else summary
            # Our own errors end with what to do.
            remedy = message.rpartition(". ")[2] if ". " in message else _GENERAL_REMEDY
            return LoggedError(time.mktime(time.strptime(at, "%Y-%m-%d %H:%M:%S")), message, remedy)
    return None


def start_logging(file: Path, *, to_stderr: bool) -> None:
    # Opened on first use: a log that cannot be written is no reason not to run.
    handlers: list[logging.Handler] = [
        RotatingFileHandler(file, maxBytes=500_000, backupCount=1, encoding="utf-8", delay=True)
    ]
    if to_stderr:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("zm").setLevel(logging.INFO)
    logging.raiseExceptions = False
