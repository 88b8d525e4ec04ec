"""What the disk says about a folder: its checkout, remote and branch. Reads git's files, since running git is slow."""

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from zm.base.files import Signature, is_within, real_path, signature, upwards
from zm.base.text import storable
from zm.projects.git import git_output
from zm.projects.remotes import resolve_remote

TRUNKS = ("main", "master", "trunk", "develop")

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\](.*)')
_URL_SETTING = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|([^#;]*))', re.IGNORECASE)
_IN_A_WORKTREE = re.compile(r".*/\.?worktrees/[^/]+")


@dataclass(frozen=True, slots=True)
class Place:
    folder: str  # With symbolic links resolved.
    named_as: str  # As it was given.
    root: str  # The top of its checkout or, outside a repository, the folder that counts as the project.
    main_root: str  # For a linked worktree the main checkout, otherwise the same as `root`.
    common_git_dir: str | None = None
    remote: str | None = None
    branch: str | None = None


def locate(folder: str, session_folder: str | None = None) -> Place:
    """A session that steps into a subfolder stays in the project where it began.

    So it does in a submodule or a vendored repository, but not in a repository under a plain folder or under the home.
    """
    place = _locate(folder)
    if session_folder is None or session_folder == place.root:
        return place
    start = _locate(session_folder)
    is_same_repository = place.common_git_dir and place.common_git_dir == start.common_git_dir
    is_container = place.common_git_dir and (
        not start.common_git_dir or start.root == _real_home(os.path.expanduser("~"))
    )
    if is_within(place.folder, start.root) and not is_same_repository and not is_container:
        return replace(start, folder=place.folder, named_as=folder)
    return place


def with_remote_if_gone(place: Place, url: str) -> Place:
    """A worktree or clone that has been removed still belongs to the project of the remote that it had."""
    is_gone = place.common_git_dir is None and not os.path.isdir(place.root)
    return replace(place, remote=resolve_remote(storable(url))) if is_gone else place


def _locate(folder: str) -> Place:
    real = storable(real_path(folder))
    for root in upwards(real):
        git_dir = git_dir_of(root)
        if git_dir is None:
            continue
        if root != real and is_within(home := _real_home(os.path.expanduser("~")), root) and is_within(real, home):
            break  # A home that is a repository holds dotfiles. The folders in it have nothing to do with each other.
        common = _read_line(f"{git_dir}/commondir")
        common_dir = real_path(os.path.join(git_dir, common)) if common else git_dir
        main_root = root if not common else common_dir.removesuffix("/.git")
        head = _read_line(f"{git_dir}/HEAD")
        branch = head.partition("ref: refs/heads/")[2] or None
        if branch == ".invalid":  # A repository in the reftable format keeps a dummy name there.
            branch = _branch_from_git(root, signature(f"{git_dir}/reftable/tables.list"))
        if (worktree := _IN_A_WORKTREE.match(real, len(root))) and not os.path.isdir(top := real[: worktree.end()]):
            root, branch = top, None  # Agents keep their worktrees inside the checkout, and remove them afterwards.
        config = f"{common_dir}/config"
        return Place(real, folder, root, main_root, common_dir, _remote(config, signature(config)), branch)
    return Place(real, folder, real, real)


@lru_cache(maxsize=64)
def _branch_from_git(root: str, _version: Signature | None) -> str | None:
    return storable(git_output(root, "branch", "--show-current", seconds=2) or "").strip() or None


@lru_cache(maxsize=1)
def _real_home(home: str) -> str:
    return real_path(home)


def is_default_branch(place: Place) -> bool:
    """Whether the checkout is on the branch that work lands on, or on none."""
    remote_head = _read_line(f"{place.common_git_dir}/refs/remotes/origin/HEAD").partition("refs/remotes/origin/")[2]
    return place.branch in (None, remote_head, *TRUNKS)


def git_dir_of(folder: str) -> str | None:
    dot_git = os.path.join(folder, ".git")
    if not os.path.exists(dot_git):
        return None
    if os.path.isdir(dot_git):
        return dot_git
    pointer = _read_line(dot_git)
    return os.path.realpath(os.path.join(folder, pointer[8:])) if pointer.startswith("gitdir: ") else None


def _read_line(path: str) -> str:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return storable(os.read(descriptor, 4096).decode(errors="replace").partition("\n")[0].strip())
        finally:
            os.close(descriptor)
    except OSError:
        return ""


def remotes_of(place: Place) -> dict[str, str]:
    """Returns all of a checkout's remotes, by their names."""
    config = f"{place.common_git_dir}/config"
    return _remotes(config, signature(config)) if place.common_git_dir else {}


def _remote(config: str, version: Signature | None) -> str | None:
    remotes = _remotes(config, version)
    return remotes.get("origin") or next(iter(remotes.values()), None)


@lru_cache(maxsize=4096)
def _remotes(config: str, _version: Signature | None) -> dict[str, str]:
    urls: dict[str, str] = {}
    name = None
    try:
        with open(config, encoding="utf-8-sig", errors="replace") as lines:
            for line in lines:
                if section := _SECTION.match(line):
                    name, line = section[2] if section[1].lower() == "remote" else None, section[3]
                if name and (setting := _URL_SETTING.match(line)) and (url := setting[1] or setting[2].strip()):
                    urls.setdefault(name, url)
    except OSError:
        return {}
    folder = os.path.dirname(config).removesuffix("/.git")
    return {name: resolve_remote(storable(url), folder) for name, url in urls.items()}
