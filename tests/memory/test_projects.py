import shutil

import pytest

from zm.projects.remotes import normalise_remote

FACT = "The wombat service owns billing."


def knows(machine, folder):
    return machine.recalled("wombat", cwd=folder) == [FACT]


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Acme/shop.git",
        "https://example.com/acme/shop",
        "https://dev:hunter2@EXAMPLE.com/acme/shop.git/",
        "ssh://git@example.com:2222/acme/shop.git",
    ],
)
def test_every_way_to_a_remote_is_the_same(url):
    assert normalise_remote(url) == "example.com/acme/shop"


def test_subfolders_worktrees_links_and_clones_are_one_project(machine):
    worktree, subfolder = machine.root / "worktree", machine.project / "src/api"
    machine.git("worktree", "add", worktree)
    subfolder.mkdir(parents=True)
    (machine.root / "link").symlink_to(machine.project)
    machine.git("clone", machine.project, machine.root / "clone")
    machine.remember(FACT, cwd=worktree)
    machine.git("worktree", "remove", worktree)
    for folder in (machine.project, subfolder, machine.root / "link", machine.root / "clone", machine.project):
        assert knows(machine, folder)


@pytest.mark.parametrize("is_repository", [True, False])
def test_folders_with_the_same_name_share_nothing(machine, is_repository):
    one, other = (machine.root / f"{name}/src/api" for name in "xy")
    for folder in (one, other):
        machine.repository(folder) if is_repository else folder.mkdir(parents=True)
    machine.remember(FACT, cwd=one)
    assert knows(machine, one) and not knows(machine, other)


def test_memories_survive_git_init_a_remote_a_move_and_a_new_remote(machine):
    folder = machine.root / "notes"
    folder.mkdir()
    machine.remember(FACT, cwd=folder)
    machine.git("init", cwd=folder)
    assert knows(machine, folder)
    folder = folder.rename(machine.root / "moved")
    assert knows(machine, folder)
    machine.git("remote", "add", "origin", "git@example.com:acme/notes.git", cwd=folder)
    assert knows(machine, folder)
    machine.git("remote", "set-url", "origin", "git@example.com:acme/renamed.git", cwd=folder)
    assert knows(machine, folder)
    assert knows(machine, machine.repository("clone", remote="https://example.com/acme/renamed"))


@pytest.mark.parametrize("stranger_is_seen_first", [True, False])
def test_a_repository_that_is_moved_keeps_its_memories_and_leaves_none_behind(machine, stranger_is_seen_first):
    machine.remember(FACT)
    moved = machine.project.rename(machine.root / "moved")
    visits = [(moved, True), (machine.repository("shop"), False)]
    for folder, expected in (visits[::-1] if stranger_is_seen_first else visits) * 2:
        assert knows(machine, folder) == expected


def test_a_move_to_another_disk_keeps_the_memories(machine):
    machine.remember(FACT)
    moved = shutil.copytree(machine.project, machine.root / "moved")
    shutil.rmtree(machine.project)
    assert knows(machine, moved)


def test_gaining_a_known_remote_joins_the_two(machine):
    clone = machine.repository("clone", remote="git@example.com:acme/shop.git")
    machine.remember("The numbat service owns search.", cwd=clone)
    machine.remember(FACT)
    machine.git("remote", "add", "origin", "https://example.com/acme/shop")
    assert len(machine.recalled("service")) == len(machine.recalled("service", cwd=clone)) == 2


@pytest.mark.parametrize(("name", "remote"), [("old", "git@example.com:acme/new.git"), ("old", None), ("new", None)])
def test_a_stranger_in_a_deleted_repositorys_place_inherits_nothing(machine, name, remote):
    old = machine.repository("old", remote="git@example.com:acme/old.git")
    machine.remember(FACT, cwd=old)
    shutil.rmtree(old)
    assert not knows(machine, machine.repository(name, remote=remote))
