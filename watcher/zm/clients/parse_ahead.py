"""Run by a backfill as `python -m zm.clients.parse_ahead`. See `zm.capture.reading_ahead`."""

import gc
from importlib import import_module

from zm.base.priority import lower_this_thread
from zm.capture.reading_ahead import parse_for_parent

if __name__ == "__main__":
    lower_this_thread()  # With two cores, a hook would otherwise wait for one.
    gc.set_threshold(100_000)
    # Only the clients that it reads for, since loading all of them would double its size and its start.
    parse_for_parent(lambda client: import_module(f"zm.clients.{client}").CLIENT.transcripts)
