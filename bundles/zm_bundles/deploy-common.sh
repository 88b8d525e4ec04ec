# Shared by the deploy scripts, in a checkout and in an exported bundle. They set $scripts to their own folder.

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# Runs a slow command. At a terminal, its name grows a dot each second.
step() {
    ticker=''
    if [ -t 2 ]; then
        printf '%s' "$1" >&2
        while sleep 1 && kill -0 $$; do printf . >&3; done 3>&2 >/dev/null 2>&1 &
        ticker=$!
    fi
    shift
    "$@" && outcome=0 || outcome=$?
    if [ -n "$ticker" ]; then
        { kill "$ticker" && wait "$ticker"; } 2>/dev/null || true
        echo >&2
    fi
    return "$outcome"
}

# What it prints is shown only if it fails by itself, so that Ctrl-C brings no traceback.
quietly() {
    printed=$("$@" 2>&1) || { printf '\n%s\n' "$printed" >&2 && false; }
}

is_bundle() {
    [ -f "$scripts/check_bundle.py" ]
}

find_python() {
    refusal="zero-memory needs Python 3.11 or later. Install it, or name it with PYTHON=/path/to/python."
    # One that is newer than 3.14 comes last, since onnxruntime may have no build for it.
    usual=$(python3 -c 'import sys; print("python3" * (sys.version_info < (3, 15)))' 2>/dev/null) || usual=''
    # On an Intel Mac and on macOS 13, its last build is for 3.13.
    if [ "$(uname -s)" = Darwin ] && { [ "$(uname -m)" = x86_64 ] || [ "$(uname -r | cut -d. -f1)" -lt 23 ]; }; then
        usual='python3.13 python3.12 python3.11'
    fi
    for candidate in ${PYTHON:+"$PYTHON"} $usual python3.14 python3.13 python3.12 python3.11 python3 python; do
        "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        status=0
        if is_bundle; then
            said=$("$candidate" -I "$scripts/check_bundle.py" 2>&1) || status=$?
        fi
        case $status in
        0) printf '%s\n' "$candidate" && return ;;
        3) refusal="$said Export one on a machine of this kind, or name a matching Python with PYTHON=." ;;
        *) fail "$said" ;;
        esac
    done
    fail "$refusal"
}

ensure_environment() {
    if "$1/bin/python" -m pip --version >/dev/null 2>&1; then
        is_bundle || return 0
        "$1/bin/python" -I "$scripts/check_bundle.py" 2>/dev/null && return
    fi
    base_python=$(find_python) || exit
    step "Making a Python environment" quietly "$base_python" -m venv --clear "$1" ||
        fail "Python could not make an environment in $1. On Debian and Ubuntu, install python3-venv."
}

fail_to_install() {
    if [ ! -e "$1/site" ] && "$1/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 15))'; then
        rm -r "$1" # Or the next run would use this Python again.
        fail "pip could not install zero-memory on a Python this new. Name 3.11 to 3.14 with PYTHON=/path/to/python."
    fi
    if [ -e "/lib/ld-musl-$(uname -m).so.1" ] && [ -f /etc/alpine-release ]; then
        fail "pip could not install zero-memory: onnxruntime has no build for Alpine's C library. Use a glibc system."
    fi
    if [ ! -e "$1/site" ] && [ "$(uname -s)" = Darwin ] &&
        "$1/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 14))'; then
        rm -r "$1"
        fail "pip could not install zero-memory. An Intel Mac or macOS 13 needs PYTHON= to name 3.11 to 3.13."
    fi
    fail "pip could not install zero-memory; its message is above."
}

# A copy, not a link to the checkout, so that the checkout can be deleted.
install_into() {
    ensure_environment "$1"
    if is_bundle; then
        step "Unpacking" quietly "$1/bin/python" -m pip install --quiet --disable-pip-version-check --isolated --no-index \
            --no-deps --force-reinstall "$scripts"/wheels/*.whl
    else
        step "Fetching packages, which can take a minute" \
            "$1/bin/python" -m pip install --quiet --no-color --disable-pip-version-check "$scripts/.."
    fi || fail_to_install "$1"
    # Hook commands go through this link, and so stay the same under a new Python.
    ln -sfn "$("$1/bin/python" -I -c 'import sys; print("lib/python%d.%d/site-packages" % sys.version_info[:2])')" \
        "$1/site"
}

# Scripts that run at once share one environment, so each waits here until the one before it has ended.
wait_for_turn() {
    exec 9<"$1"
    # The lock stays with this shell's descriptor after Python exits. macOS has no flock command.
    take_lock='import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
    for candidate in "$environment/bin/python" python3; do
        "$candidate" -I -c "$take_lock" 2>/dev/null && return
    done
    candidate=$(find_python) || exit
    "$candidate" -I -c "$take_lock"
}

# The same order as real_home in zm.base.paths.
find_home() {
    if [ -n "${HERMES_REAL_HOME-}" ]; then
        HOME=$HERMES_REAL_HOME
    elif [ -n "${HERMES_HOME-}" ] && [ "${HOME-}" = "${HERMES_HOME%/}/home" ]; then
        HOME=$("$(find_python)" -I -c 'import os, pwd; print(pwd.getpwuid(os.getuid()).pw_dir)')
    fi
    export HOME
}

# The diff comes from a throwaway environment, and is shown with the paths that the real one would have.
show_plan() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    PIP_NO_CACHE_DIR=1 install_into "$scratch/venv"
    echo "Would install zero-memory into $environment, link $link, and make these changes:"
    "$scratch/venv/bin/python" -I -m zm install "$@" >"$scratch/plan"
    "$scratch/venv/bin/python" -I -c '
import sys
sys.stdout.write(sys.stdin.read().replace(sys.prefix, sys.argv[1]))' "$environment" <"$scratch/plan"
}

deploy() {
    client=$1
    shift
    find_home
    case ${XDG_DATA_HOME-} in
    /*) data=$XDG_DATA_HOME/zero-memory ;;
    *) data=$HOME/.local/share/zero-memory ;;
    esac
    environment=$data/venv
    launcher=$data/zm
    link=$HOME/.local/bin/zm
    server='' previous=''
    for argument; do
        shift
        case $previous,$argument in
        --server,*) server=$argument ;;
        *,--server=* | *,http://* | *,https://*) server=${argument#--server=} ;;
        *,--server) ;;
        *,-h | *,--help | *,--dry-run | *,--project | *,--project=* | *,--config | *,--config=* | *,--plugin | \
            *,--no-plugin | *,--no-model | *,--verify | *,--yes | *,--json | *,--) set -- "$@" "$argument" ;;
        --project,* | --config,* | --,*) set -- "$@" "$argument" ;;
        *,-*) fail "There is no option $argument. See $0 --help." ;;
        *) set -- "$@" "$argument" ;;
        esac
        previous=$argument
    done
    [ "$previous" != --server ] || fail "--server needs the team server's URL."
    for argument; do
        case $argument in
        -h | --help)
            echo "Usage: $0 [--server URL] [--project DIR] [--plugin] [--dry-run] [--no-model]"
            echo "Makes a private environment, links ~/.local/bin/zm and runs 'zm install $client'."
            echo "With a team server's URL, it then runs 'zm connect'."
            return
            ;;
        --dry-run)
            show_plan "$client" "$@"
            [ -z "$server" ] || echo "Would then connect to $server."
            return
            ;;
        esac
    done
    if [ -e "$link" ] && [ "$(readlink "$link")" != "$launcher" ]; then
        fail "$link exists and was not made by this script. Move it away, and run this again."
    fi
    if is_bundle; then
        find_python >/dev/null # Refuses before anything is written.
    fi

    echo "Installing zero-memory into $environment"
    mkdir -p "$HOME/.local/bin" "$(dirname -- "$data")"
    wait_for_turn "$HOME/.local/bin"
    (
        umask 077
        mkdir -p "$data"
        install_into "$environment"
        # pip's own launcher does not survive every character that a home folder's name can hold.
        "$environment/bin/python" -I -c '
import shlex, sys
python = shlex.quote(sys.executable)
gone = "zm: the Python that it was installed with has been removed. Run the deploy script again; your memories stay."
print(f"#!/bin/sh\n[ -x {python} ] || {{ echo {shlex.quote(gone)} >&2; exit 1; }}\nexec {python} -I -m zm \"$@\"")
' >"$launcher"
        chmod 700 "$launcher"
        "$environment/bin/python" -I -m zm.install.upgrading # Notes the clone's remote, for `zm upgrade`.
        if is_bundle && [ -d "$scripts/model" ]; then
            cp -R "$scripts/model" "$data/"
        fi
    )
    ln -sfn "$launcher" "$link"

    if is_bundle && [ -d "$scripts/model" ]; then
        export ZM_MODEL_DIR="${ZM_MODEL_DIR:-$data/model}"
    elif is_bundle; then
        set -- "$@" --no-model
    fi
    "$link" daemon stop >/dev/null # One that is running has the old code.
    "$link" install "$client" --verify "$@"
    case :$PATH: in
    *:"$HOME/.local/bin":*) ;;
    *) echo "Also add ~/.local/bin to your PATH, so that your shell finds zm." ;;
    esac
    [ -z "$server" ] || "$link" connect -- "$server"
    "$link" welcome
}
