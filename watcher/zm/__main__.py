"""`zm`, and `python -m zm`."""

import gc


def main() -> None:
    # Looking for garbage among the modules, as they load and again at exit, would slow every command.
    gc.disable()
    from zm.cli import main

    gc.freeze()
    gc.enable()
    main.main()


if __name__ == "__main__":
    main()
