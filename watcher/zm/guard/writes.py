"""The files that a run would write, move or remove, as far as its words tell."""

import os
import re
from collections.abc import Callable
from functools import partial
from itertools import filterfalse, pairwise
from typing import NamedTuple

from zm.base.shell.effort import wildcard_matcher
from zm.guard.finding import Search
from zm.guard.runs import Run

# Stands for the files that a program puts into a folder under names that the command does not give.
_SOME_FILE = "…"
REMOVERS = ("rm", "unlink", "shred", "trash", "trash-put", "rimraf")

# These tables give each program's options that take a value, so that a value is not taken for an operand.
_COPIERS = {
    **dict.fromkeys(["cp", "mv", "ln"], "-t --target-directory -S --suffix"),
    "install": "-t --target-directory -S --suffix -m --mode -o --owner -g --group",
    "rsync": "--exclude --include --exclude-from --include-from --files-from --filter -f --rsh -e --chmod --chown "
    "--backup-dir --link-dest --log-file --port --timeout --bwlimit",
    "scp": "-i -P -o -F -J -c -l -S",
    "ditto": "",
    "link": "",
}
_CHANGE_EVERY_OPERAND = {
    **dict.fromkeys(["tee", "sponge", "shred", "dos2unix", "unix2dos", "nano", "ed"], ""),
    **dict.fromkeys(["vi", "vim", "nvim", "ex"], "-c -u -S --cmd"),
    "truncate": "-s --size -r --reference",
    "touch": "-d --date -t -r --reference",
    "fallocate": "-l --length -o --offset",
}
# For each program, the options that name a file which it writes.
_OUTPUT_OPTIONS = {
    **dict.fromkeys(["http", "https", "xh", "fetch", "base64", "iconv", "shuf", "age", "gpg", "gpg2"], "-o"),
    **dict.fromkeys(["sort", "time", "pandoc", "zstd"], "-o"),
    "gdown": "-O",
    "gh": "-O",
}
_COMMON_OUTPUT_OPTIONS = "--output --output-file --outfile --out-file --out"
_ONLY_QUOTE = ("echo", "printf", "grep", "rg", ":")
_CURL_FILES = "-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --etag-save"
_CURL_OTHERS = "-A -b -C -d -e -E -F -H -K -m -r -T -u -w -x -X --cacert --cert --key --data --header --url"
_WGET_FILES = "-o --output-file -a --append-output --save-cookies"
_WGET_OTHERS = "-t -T -w -U -i -e -l -A -R --header --ca-certificate --certificate --private-key --post-file"
_TAR_OPTIONS = "-f --file -C --directory -T --files-from -X --exclude-from --exclude -I -b --strip-components"
_SSH_KEYGEN_OPTIONS = "-f -t -b -C -N -P -F -R -E -m -a -Y -n -I -s"
_REMOTE = re.compile(r"^[^/:]++:")
_IN_PLACE = re.compile(r"-[0-9alnpw]*i")
_PATCHED_FILE = re.compile(r"^(?:(?:\+\+\+|---) (?:[ab]/)?|\*\*\* (?:\w+ File|Move to): )([^\t\n]+)", re.MULTILINE)


class Copy(NamedTuple):
    sources: list[str]
    target: str  # Empty if it is on another machine.
    is_into_folder: bool


def files_written(run: Run) -> list[str]:
    names = list(run.redirected_to)
    if writer := _WRITERS.get(run.program):
        names += writer(run)
    elif len(run.words) > 1 and run.program not in _ONLY_QUOTE:
        options = f"{_OUTPUT_OPTIONS.get(run.program, '')} {_COMMON_OUTPUT_OPTIONS}"
        names += run.parsed(options).values(options)
    return run.paths(name for name in names if name != "-")


def files_removed(run: Run) -> list[str]:
    """The paths that would be gone, with all that is below them."""
    git = run.git_subcommand()
    if git.program in ("rm", "mv") and not git.has("--cached -n --dry-run"):
        return files_removed(git)
    if run.program in REMOVERS:
        return run.paths(run.operands)
    if run.program == "mv" or (run.program == "rsync" and run.has("--remove-source-files")):
        return run.paths(copy_by(run).sources)
    if run.program == "find" and (search := Search.of(run)).has_delete_action:
        return run.paths(search.found if search.is_filtered else search.roots)
    return []


def copy_by(run: Run) -> Copy:
    arguments = run.parsed(_COPIERS[run.program])
    operands, is_network = arguments.operands, run.program in ("rsync", "scp")
    if not is_network and (folder := arguments.value("-t --target-directory")):
        return Copy(operands, folder, is_into_folder=True)
    if run.program == "ln" and len(operands) == 1:
        return Copy(operands, ".", is_into_folder=True)
    if len(operands) < 2 or (run.program == "rsync" and arguments.has("-n --dry-run")):
        return Copy([], "", is_into_folder=False)
    *sources, target = operands
    if is_network and _REMOTE.match(target):
        return Copy(sources, "", is_into_folder=False)
    is_folder = len(sources) > 1 or target.endswith("/") or any(map(os.path.isdir, run.paths([target])))
    return Copy(sources, target, is_folder and (is_network or not arguments.has("-T --no-target-directory")))


def _copied(run: Run) -> list[str]:
    sources, target, is_into_folder = copy_by(run)
    if not is_into_folder:
        return [target]
    names = []
    for source in sources:
        if source.endswith("/.") or source == "." or (source.endswith("/") and run.program == "rsync"):
            names += [_SOME_FILE, *_overwritten_entries(run, source, target)]
        else:
            names += [os.path.basename(each.rstrip("/")) for each in (_REMOTE.sub("", source, 1), *run.paths([source]))]
    run.effort.spend(characters=len(names) * len(target))
    # A wildcard in a source is matched there. It must not also be matched among the target's own files.
    return [os.path.join(target, name.replace("*", _SOME_FILE)) for name in names if not _REMOTE.match(name)]


def _overwritten_entries(run: Run, source: str, target: str) -> list[str]:
    """The names that both folders hold, for a copy of all that is in the first."""
    patterns = run.parsed(_COPIERS[run.program]).values("--exclude")
    copied, present = ({name for path in run.paths([each]) for name in run.entries(path)} for each in (source, target))
    names = list(copied & present)
    for pattern in patterns:
        run.effort.spend(len(pattern) + len(names))
        names = list(filterfalse(wildcard_matcher(pattern.strip("/")), names))
    return names


def _copied_by_subcommand(run: Run) -> list[str]:
    """This covers `docker cp`, `aws s3 cp` and the like, which write a remote path as scp does."""
    verb = next((at for at, word in enumerate(run.words[:4]) if word in ("cp", "copy", "copyto", "mv", "sync")), 0)
    return _copied(run.with_words(["scp", *run.words[verb + 1 :]])) if verb else []


def _every_operand(with_value: str, run: Run) -> list[str]:
    return run.parsed(with_value).operands


def _edited_in_place(run: Run) -> list[str]:
    with_script = {"sed": "-e --expression -f --file", "awk": "-e -f --file"}.get(run.program, "-e -E")
    arguments = run.parsed(with_script + (" -i --include -v -F" if run.program == "awk" else ""))
    if run.program == "awk":
        is_in_place = "inplace" in arguments.values("-i --include")
    elif run.program in ("perl", "ruby"):
        is_in_place = any(map(_IN_PLACE.match, run.words))
    else:
        is_in_place = run.program == "sd" or arguments.has("-i -I --in-place --inplace")
    if not is_in_place:
        return []
    operands = [each for each in arguments.operands if each]  # BSD's sed takes '' as the suffix of no backup.
    if run.program == "sd":
        return arguments.operands[2:]
    if run.program == "yq":
        return operands[-1:]
    return operands if arguments.values(with_script) else operands[1:]


def _name_in(url: str) -> str:
    address = re.split("[?#]", url)[0].split("://")[-1]
    return (address.rpartition("/")[2] if "/" in address else "") or _SOME_FILE


def _in_folder(run: Run, folder: str, names: list[str]) -> list[str]:
    run.effort.spend(characters=len(names) * len(folder))
    return [os.path.join(folder, name) for name in names if name != "-"]


def _curl(run: Run) -> list[str]:
    arguments = run.parsed(f"-o --output --output-dir {_CURL_FILES} {_CURL_OTHERS}")
    names = arguments.values("-o --output")
    if arguments.has("-O --remote-name --remote-name-all"):
        names += map(_name_in, [*arguments.operands, *arguments.values("--url")])
    return [*_in_folder(run, arguments.value("--output-dir"), names), *arguments.values(_CURL_FILES)]


def _wget(run: Run) -> list[str]:
    arguments = run.parsed(f"-O --output-document -P --directory-prefix {_WGET_FILES} {_WGET_OTHERS}")
    urls = [] if arguments.has("--spider") else arguments.operands
    by_url = _in_folder(run, arguments.value("-P --directory-prefix"), list(map(_name_in, urls)))
    return [*(arguments.values("-O --output-document") or by_url), *arguments.values(_WGET_FILES)]


def _aria2(run: Run) -> list[str]:
    arguments = run.parsed("-o --out -d --dir -x -s")
    names = arguments.values("-o --out") or list(map(_name_in, arguments.operands))
    return _in_folder(run, arguments.value("-d --dir"), names)


def _tar(run: Run) -> list[str]:
    if run.words[1:] and not run.words[1].startswith("-"):  # In `tar xfC a.tar folder`, the values follow in order.
        rest = iter(run.words[2:])
        spelt_out = [f"-{letter}{next(rest, '') if letter in 'fCTXIb' else ''}" for letter in run.words[1]]
        run = run.with_words(["tar", *spelt_out, *rest])
    arguments = run.parsed(_TAR_OPTIONS)
    if arguments.has("-x --extract --get") and not arguments.has("-O --to-stdout"):
        members, strip = arguments.operands, arguments.has("--strip-components")
        names = [os.path.basename(each) for each in members] if strip else members
        return _in_folder(run, arguments.value("-C --directory"), names or [_SOME_FILE])
    if arguments.has("-c -r -u --create --append --update"):
        return [*arguments.values("-f --file"), *(arguments.operands if arguments.has("--remove-files") else [])]
    return []


def _unzip(run: Run) -> list[str]:
    words = run.words[: run.words.index("-x")] if "-x" in run.words else run.words  # What follows is left out.
    arguments = run.parsed("-d -P")
    if arguments.has("-l -t -p -c -v -z -Z"):
        return []
    members = run.with_words(words).parsed("-d -P").operands[1:]
    names = [os.path.basename(each) for each in members] if arguments.has("-j") else members
    return _in_folder(run, arguments.value("-d"), names or [_SOME_FILE])


def _seven_zip(run: Run) -> list[str]:
    arguments = run.parsed("-o -p -x -i")
    if arguments.operands[:1] in (["x"], ["e"]):
        return _in_folder(run, arguments.value("-o"), arguments.operands[2:] or [_SOME_FILE])
    return arguments.operands[1:2] if arguments.operands[:1] == ["a"] else []


def _zip(run: Run) -> list[str]:
    return run.operands if run.has("-m --move") else run.operands[:1]


def _compressed(run: Run) -> list[str]:
    """A compressor replaces each file by a packed one, or the other way round."""
    if run.has("-c --stdout -l --list -t --test"):
        return []
    if "un" in run.program or run.has("-d --decompress"):
        return [os.path.splitext(each)[0] for each in run.operands]
    return [] if run.has("-k --keep") else run.operands


def _patched(run: Run) -> list[str]:
    arguments = run.parsed("-o --output -i --input -d --directory -p -r")
    if arguments.has("--dry-run --check --stat --cached"):
        return []
    named = arguments.values("-o --output") or (arguments.operands[:1] if run.program == "patch" else [])
    in_diff = _PATCHED_FILE.findall("\n".join([run.fed, *arguments.operands]))
    return _in_folder(run, arguments.value("-d --directory"), named or in_diff)


def _git(run: Run) -> list[str]:
    git = run.git_subcommand()
    arguments = git.parsed("-b -B --orphan -s --source --branch --depth -m --output")
    match git.program:
        case "checkout" | "checkout-index":
            names = arguments.operands
        case "restore" if arguments.has("-W --worktree") or not arguments.has("-S --staged"):
            names = arguments.operands
        case "mv" if not arguments.has("-n --dry-run"):
            names = _copied(git)
        case "apply":
            names = _patched(git)
        case "clone":
            names = [os.path.join(each, _SOME_FILE) for each in arguments.operands[1:2]]
        case _:
            names = arguments.values("--output")
    return git.paths(name.removeprefix(":/") for name in names)


def _ssh_keygen(run: Run) -> list[str]:
    arguments = run.parsed(_SSH_KEYGEN_OPTIONS)
    if arguments.has("-l -y -e -i -F -B -L -Y -Q"):
        return []
    return arguments.values("-f") or [os.path.join(each, ".ssh", _SOME_FILE) for each in run.variables["HOME"]]


_WRITERS: dict[str, Callable[[Run], list[str]]] = {
    **dict.fromkeys(_COPIERS, _copied),
    **dict.fromkeys(["docker", "podman", "kubectl", "aws", "gsutil", "gcloud", "rclone"], _copied_by_subcommand),
    **{program: partial(_every_operand, options) for program, options in _CHANGE_EVERY_OPERAND.items()},
    **dict.fromkeys(["sed", "perl", "ruby", "awk", "yq", "sd"], _edited_in_place),
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"], _compressed),
    **dict.fromkeys(["tar", "bsdtar"], _tar),
    **dict.fromkeys(["7z", "7za", "7zz"], _seven_zip),
    **dict.fromkeys(["patch", "apply_patch"], _patched),
    **dict.fromkeys(["uniq", "xxd"], lambda run: run.parsed("-f -s -w -l").operands[1:2]),
    "curl": _curl,
    "wget": _wget,
    "aria2c": _aria2,
    "unzip": _unzip,
    "zip": _zip,
    "git": _git,
    "ssh-keygen": _ssh_keygen,
    "dd": lambda run: [word.removeprefix("of=") for word in run.words if word.startswith("of=")],
    "openssl": lambda run: [name for option, name in pairwise(run.words) if option in ("-out", "-keyout")],
    "find": lambda run: [name for option, name in pairwise(run.words) if option.startswith("-fprint")],
}
