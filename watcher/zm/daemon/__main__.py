"""Run by the shims as `python -m zm.daemon STATE_DIR START_LOCK_DESCRIPTOR`."""

import sys
from pathlib import Path

from zm.base.paths import find_paths
from zm.daemon.lifecycle import run_daemon

run_daemon(find_paths()._replace(state=Path(sys.argv[1])), start_lock=int(sys.argv[2]))
