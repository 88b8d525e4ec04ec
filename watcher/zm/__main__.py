"""`zm`, and `python -m zm`."""

import gc


def main() -> None:
    # Looking for garbage among the modules, as they load and again at exit, would slow every command.
    gc.disable()
    try:
        from zm.cli import main
    except KeyboardInterrupt:
        raise SystemExit(1) from None

    gc.freeze()
    gc.enable()
    main.main()


if __name__ == "__main__":
    main()
