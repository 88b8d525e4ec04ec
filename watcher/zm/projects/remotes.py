"""One name for a repository, however its remote is spelt."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

from zm.base import path_patterns
from zm.base.files import Signature, signature, upwards
from zm.projects.git import git_output

_NETWORK_URL = re.compile(
    r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/+(.*)|(?:[^/:]*@)?([^/:]+):(?!//)(.*)", re.I
)
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "ssh.dev.azure.com")
# Each also fits the start of a name, since a refusal may stop at the owner.
_OTHER_SPELLINGS = [
    (re.compile(pattern), usual)
    for pattern, usual in (
        (r"\A(?:www|ssh|altssh)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
        (r"\A(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
        (r"\A([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
        (r"\A(dev\.azure\.com/[^/]+)/_git/([^/]+)\Z", r"\1/\2/_git/\2"),
        (r"\A(dev\.azure\.com/[^/]+/[^/]+)/(?!_git\Z)([^/]+)\Z", r"\1/_git/\2"),
        (r"\A([^/]+)/scm/([^/]+/[^/]+)\Z", r"\1/\2"),  # Bitbucket Data Center over HTTPS.
    )
]
_DEEPEST_INCLUDE = 3


def is_network_url(text: str) -> bool:
    return bool(_NETWORK_URL.fullmatch(text))


def normalise_remote(url: str, relative_to: str = "/") -> str:
    """Returns a name that is free of credentials, and the same for every way that a forge offers to the repository."""
    url = url.strip()
    if network := _NETWORK_URL.fullmatch(url):
        host, path = network[1] or network[3], network[2] or network[4] or ""
        remote = f"{host}/{path.partition('?')[0].lstrip('/')}".lower().rstrip("/").removesuffix(".git").rstrip("/")
        for spelling, usual in _OTHER_SPELLINGS:
            remote = spelling.sub(usual, remote)
        return remote
    path = os.path.realpath(os.path.join(relative_to, unquote(url[7:]) if url.startswith("file://") else url))
    return path.rstrip("/").removesuffix(".git").rstrip("/")


def resolve_remote(url: str, checkout: str = "/") -> str:
    """As `normalise_remote`, after the user's own shorthands for git and for ssh have been written out."""
    network = _NETWORK_URL.fullmatch(url := url.strip())
    # A real host's URL is left alone: `insteadOf` may send it to a mirror that only this machine uses.
    if network and "." not in (network[1] or network[3]):
        url = _expanded_by_git(url, checkout, signature(os.path.expanduser("~/.gitconfig")))
    remote = normalise_remote(url, checkout)
    if remote.startswith("/") or url.startswith(("http:", "https:")):
        return remote
    alias, _, path = remote.partition("/")
    config = os.path.expanduser("~/.ssh/config")
    host = _host_name(alias, config, signature(config))
    # An address or an internal name says less about a repository than the name that stands for it.
    is_alias = host in _FORGES or host in alias or ("." not in alias and re.search(r"\.[a-z]+\Z", host))
    is_alias = is_alias or normalise_remote(f"{host}:x").partition("/")[0] in _FORGES
    return normalise_remote(f"{host}:{path}") if is_alias else remote


def respelt(remote: str) -> str:
    """Returns today's name for one that was recorded or written down earlier, such as `github-work/acme/shop`."""
    return remote if remote.startswith("/") else resolve_remote(remote.replace("/", ":", 1))


def is_remote_named_by(entry: str, remote: str | None) -> bool:
    """Whether a refusal names this remote, in any spelling, or the owner or the host and owner that it lies under."""
    if remote is None or os.path.isabs(remote) or "/" not in entry.replace(":", "/").strip("/*"):
        return False
    written = normalise_remote(entry) if is_network_url(entry.strip()) else entry.strip().removesuffix(".git")
    if written.startswith(("/", "~", "$")):
        return False
    spellings = {written, respelt(written), written.replace("/scm/", "/", 1)}
    names = [name for each in {remote, respelt(remote)} for name in upwards(f"/{each}")]
    return any(path_patterns.covers(each, names) for each in spellings if not each.startswith("/"))


@lru_cache(maxsize=256)
def _expanded_by_git(url: str, checkout: str, _settings: Signature | None) -> str:
    """This asks no server."""
    return (git_output(checkout, "ls-remote", "--get-url", "--", url, seconds=5) or url).strip()


@lru_cache(maxsize=256)
def _host_name(alias: str, config: str, _version: Signature | None) -> str:
    """`ssh -G` would answer this too, but it runs the commands of `Match exec`, which can take any time."""
    applies = True
    for keyword, *values in _ssh_settings(config, _DEEPEST_INCLUDE):
        if keyword in ("host", "match"):
            fitting = [each for each in values if fnmatchcase(alias, each.removeprefix("!").lower())]
            applies = keyword == "host" and bool(fitting) and not any(each.startswith("!") for each in fitting)
        elif keyword == "hostname" and applies and values:
            return values[0].replace("%h", alias).lower()
    return alias


def _ssh_settings(file: str, depth: int) -> Iterator[list[str]]:
    with suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # It is blank, or has an open quote.
                keyword, *values = shlex.split(re.sub(r"\A(\s*\w+)\s*=", r"\1 ", line), comments=True)
                yield [keyword.lower(), *values]
                for pattern in values if keyword.lower() == "include" and depth else ():
                    in_full = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(pattern))
                    for included in sorted(glob.glob(in_full)):
                        yield from _ssh_settings(included, depth - 1)
