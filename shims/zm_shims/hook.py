"""Run as `python -I -S hook.py CLIENT EVENT STATE_DIR`.

Python compiles this file anew each time. It loads the rest from cached bytecode, and without searching the path.
"""

try:  # noqa: SIM105
    exec(type(__loader__)("", __file__[:-7] + "hook_main.py").get_code(""))  # type: ignore[name-defined]
except BaseException:
    pass  # Halfway through an upgrade, say. No fault of ours may show as the client's.
