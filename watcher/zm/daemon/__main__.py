"""Run by the shims as `python -m zm.daemon STATE_DIR START_LOCK_DESCRIPTOR`, and by a daemon that goes to rest."""

import sys
from pathlib import Path

from zm.base.paths import find_paths
from zm.daemon.lifecycle import resume_daemon, run_daemon
from zm.daemon.resting import RESUME

_paths = find_paths()._replace(state=Path(sys.argv[1]))
if sys.argv[2] == RESUME:
    resume_daemon(_paths, lock=int(sys.argv[3]), listener=int(sys.argv[4]), logs_to_stderr=sys.argv[5] == "True")
run_daemon(_paths, start_lock=int(sys.argv[2]))
