# Shared by the deploy scripts and scripts/test, which set $scripts to this folder.

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.11 python3.12 python3.13 python3.14 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            printf '%s\n' "$candidate"
            return
        fi
    done
    fail "zero-memory needs Python 3.11 or later. Install it, or name it with PYTHON=/path/to/python."
}

ensure_environment() {
    "$1/bin/python" -m pip --version >/dev/null 2>&1 && return
    base_python=$(find_python)
    "$base_python" -m venv --clear "$1" ||
        fail "Python could not make an environment in $1. On Debian and Ubuntu, install python3-venv."
}

deploy() {
    client=$1
    shift
    case ${1-} in -h | --help)
        echo "Usage: $0 [--no-model]"
        echo "Makes a private environment, links ~/.local/bin/zm and runs 'zm install $client'."
        return
        ;;
    esac
    case ${XDG_DATA_HOME-} in
    /*) data=$XDG_DATA_HOME/zero-memory ;;
    *) data=$HOME/.local/share/zero-memory ;;
    esac
    environment=$data/venv
    launcher=$data/zm
    link=$HOME/.local/bin/zm
    if [ -e "$link" ] && [ "$(readlink "$link")" != "$launcher" ]; then
        fail "$link exists and was not made by this script. Move it away, and run this again."
    fi

    echo "Installing zero-memory into $environment"
    mkdir -p "$HOME/.local/bin" "$(dirname -- "$data")"
    (
        umask 077
        mkdir -p "$data"
        ensure_environment "$environment"
        # A copy, not a link to the checkout, so that the checkout can be deleted.
        "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "$scripts/.." ||
            fail "pip could not install zero-memory; its message is above."
        # pip's own launcher does not survive every character that a home folder's name can hold.
        "$environment/bin/python" -I -c '
import shlex, sys
print(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m zm \"$@\"")' >"$launcher"
        chmod 700 "$launcher"
    )
    ln -sfn "$launcher" "$link"

    "$link" daemon stop >/dev/null # One that is running has the old code.
    "$link" install "$client" --verify "$@"
    case :$PATH: in
    *:"$HOME/.local/bin":*) ;;
    *) echo "Also add ~/.local/bin to your PATH, so that your shell finds zm." ;;
    esac
}
