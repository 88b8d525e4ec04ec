"""Runs a test again in a process of its own, where it can have a small disk or fewer rights than this one."""

import os
import shutil
import subprocess
import sys

import pytest

_INSIDE = "CONFINED_TEST"
# Its mounts and limits are its own, and end with it.
OWN_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
BOUND_BY_MODES = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else ["env"]
)


def confined(wrapper):
    def decorate(test):
        def outside(request, tmp_path):
            if not shutil.which(wrapper[0]) or subprocess.run([*wrapper, "true"], capture_output=True).returncode:
                pytest.skip(f"this system does not allow {wrapper[0]}")
            arguments = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/t", request.node.nodeid]
            done = subprocess.run(
                [*wrapper, sys.executable, "-m", "pytest", *arguments],
                cwd=request.config.rootpath,
                env=os.environ | {_INSIDE: "1"},
                capture_output=True,
                text=True,
            )
            assert "1 passed" in done.stdout, done.stdout + done.stderr

        return test if _INSIDE in os.environ else outside

    return decorate
