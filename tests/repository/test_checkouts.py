"""No clone, worktree or choice of storage swaps, drops or unshares a memory. These tests need no daemon."""

import errno
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import Context
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.machine import Machine
from zm.base.errors import ZmError
from zm.briefing.candidates import CandidateCache
from zm.install.storage_mode import switch_mode
from zm.memory.curation import Amendment, Curator
from zm.memory.drafts import Draft
from zm.memory.memories import MemoryService, visible_from
from zm.memory.repository import folder, stranded
from zm.memory.repository.file_sync import MemoryFileSync
from zm.memory.repository.storage import MEMORIES
from zm.memory.rules import Rules
from zm.projects.places import locate
from zm.projects.registry import ProjectRegistry
from zm.search.encoder import Encoder
from zm.store.checkout_view import all_checkouts
from zm.store.local.store import Store
from zm.store.records import Erasure

REMOTE = "https://git.example.com/acme/shop.git"
CENTS, DECIMALS, DEPLOYS = "Prices are integer cents", "Prices are decimal strings", "Deploys go out on Mondays"
BY_HAND = f"\ufeff<!-- MIT -->\r\n---\r\nkind: decision # ours\r\nticket: SHOP-412\r\n---\r\n{CENTS}\r\n".encode()


class Desk:
    """One user's store and checkouts, wired as the daemon wires them."""

    def __init__(self, root):
        self.machine = Machine(root)
        self.git, self.main = self.machine.git, self.machine.project
        self.git("remote", "add", "origin", REMOTE)
        switch_mode(locate(str(self.main)), "local")
        self.commit(self.main)
        self.store = Store(self.machine.home / "memory.db")
        self.projects = ProjectRegistry(self.store.projects)
        self.project_id = self.projects.attach(locate(str(self.main))).id
        self.memories = MemoryService(self.store, Encoder(), lambda each: self.file_sync.note_change(each))
        self.curator, self.rules = Curator(self.store, self.memories), Rules(self.store, lambda _: None)
        self.cache = CandidateCache(self.store.memories)
        self.restart()

    def restart(self):
        self.file_sync = MemoryFileSync(
            self.store.memories, self.projects, lambda _: None, lambda: None, self.machine.home
        )

    def close(self):
        self.store.close()

    def commit(self, checkout):
        self.git("add", "-A", cwd=checkout)
        self.git("commit", "-q", "--allow-empty", "-m", "Change memories", cwd=checkout)

    def add(self, kind, name="other"):
        other = self.machine.root / name
        if kind == "worktree":
            self.git("worktree", "add", "-q", "-b", name, other)
        else:
            self.git("clone", "-q", self.main, other)
            self.git("remote", "set-url", "origin", REMOTE, cwd=other)
        return other

    def read(self, checkout):
        place = locate(str(checkout))
        return self.file_sync.read(place, self.projects.attach(place).id)

    @contextmanager
    def asking(self, checkout):
        """A command that is run in the checkout or, given None, outside the project."""
        with all_checkouts(), self.file_sync.writing():
            if checkout:
                self.read(checkout)
            yield

    def share(self, checkout, text, **fields):
        with self.asking(checkout):
            assert self.file_sync.takes_share(self.project_id, has_server=False)
            return self.memories.remember(Draft(text, "cli", self.project_id, scope="team", **fields)).memory.id

    def amend(self, checkout, memory_id, **fields):
        with self.asking(checkout):
            return self.curator.amend(memory_id, Amendment(**fields), "cli", None).id

    def forget(self, checkout, memory_id):
        with self.asking(checkout):
            self.memories.forget(memory_id)

    def restore(self, checkout, memory_id):
        with self.asking(checkout):
            self.memories.restore(memory_id)

    def erase(self, memory_id):
        memories = [self.memories.get(memory_id)]
        memories += self.file_sync.other_wordings(memories)
        try:
            self.file_sync.remove(memories)
        finally:
            self.store.erasing.delete(Erasure("id", memory_id, time.time()), memories)

    def candidates(self, checkout):
        with self.asking(checkout):
            return self.cache.of(self.project_id)

    def seen(self, checkout):
        """Returns the checkout's memories by their text, and checks that all kinds of query agree on them."""
        with self.asking(checkout):
            view = visible_from(self.project_id)
            listed = self.store.memories.newest(view, 1000)
            recalled = [hit.memory for hit in self.memories.recall("prices deploys", view, 1000)]
            assert self.store.memories.count(view) == len(listed) and _by_text(recalled) == _by_text(listed)
            return _by_text(listed)

    def problems(self, checkout):
        with all_checkouts():
            return " ".join(self.read(checkout))


def _by_text(memories):
    assert len({each.content for each in memories}) == len(memories)
    return {each.content: each for each in memories}


def put(checkout, name, content):
    file = checkout / MEMORIES / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def files(checkout):
    top = checkout / MEMORIES
    return {str(file.relative_to(top)): file.read_bytes() for file in top.rglob("*.md")}


def set_aside(desk):
    return b"".join(file.read_bytes() for file in desk.machine.home.glob("forgotten-files/**/*.md"))


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(tmp_path)) as made:
        yield made


@pytest.fixture(params=["worktree", "clone"])
def kind(request):
    return request.param


@pytest.fixture
def read_only(monkeypatch):
    """Makes memory files unchangeable, which file modes do not do for root."""

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    def switch_on():
        monkeypatch.setattr(folder, "write_atomically", refuse)
        monkeypatch.setattr(folder.MemoryFolder, "remove", refuse)

    return switch_on


def test_a_request_keeps_its_view_while_another_checkout_is_read(desk, kind):
    other = desk.add(kind)
    put(desk.main, "a.md", f"---\nkind: task\npaths: src\n---\n{DEPLOYS}")
    put(desk.main, "b.md", CENTS)
    put(other, "a.md", DEPLOYS)
    put(other, "b.md", DECIMALS)
    here, there = Context(), Context()
    for _ in range(2):
        here.run(desk.read, desk.main)
        there.run(desk.read, other)
        mine, theirs = (each.run(desk.cache.of, desk.project_id) for each in (here, there))
        assert (list(_by_text(mine.loops)), list(_by_text(mine.memories))) == ([DEPLOYS], [CENTS])
        assert (theirs.loops, sorted(_by_text(theirs.memories))) == ([], [DEPLOYS, DECIMALS])
        assert [len(each.run(desk.cache.with_paths, desk.project_id)) for each in (here, there)] == [1, 0]


def test_shares_that_overlap_each_go_to_their_own_checkout(desk):
    other = desk.add("worktree")
    with desk.asking(desk.main), ThreadPoolExecutor() as pool:
        assert desk.file_sync.takes_share(desk.project_id, has_server=False)
        desk.memories.remember(Draft(CENTS, "cli", desk.project_id, scope="team"))
        assert pool.submit(desk.seen, other).result() == {}
        pool.submit(desk.share, other, DEPLOYS).result()
    assert (list(desk.seen(desk.main)), list(desk.seen(other))) == ([CENTS], [DEPLOYS])


def test_a_hook_does_not_undo_a_change_that_has_yet_to_reach_its_file(desk):
    memory_id = desk.share(desk.main, CENTS)
    with desk.asking(desk.main), ThreadPoolExecutor() as pool:
        desk.memories.forget(memory_id)
        pool.submit(desk.candidates, desk.main).result()
    assert (files(desk.main), desk.seen(desk.main)) == ({}, {})


def test_pins_rules_and_disputes_survive_a_look_at_another_checkout(desk, kind):
    other = desk.add(kind)
    pinned, rule = desk.share(desk.main, CENTS, pinned=True), desk.share(desk.main, DEPLOYS)
    desk.rules.promote(desk.memories.get(rule), desk.project_id)
    desk.curator.challenge(pinned, "The ledger has floats")
    theirs, mine = desk.candidates(other), desk.candidates(desk.main)
    assert (theirs.rules, theirs.pinned, theirs.memories) == ([], [], [])
    assert (mine.rules[0].text, mine.pinned[0].dispute_reason) == (DEPLOYS, "The ledger has floats")


def test_a_change_goes_to_the_checkout_that_has_the_file(desk, kind):
    other = desk.add(kind)
    memory_id = desk.share(desk.main, CENTS)
    desk.restart()
    memory_id = desk.amend(other, memory_id, content=DECIMALS)
    assert (list(desk.seen(desk.main)), files(other)) == ([DECIMALS], {})
    desk.forget(other, memory_id)
    assert (desk.seen(desk.main), files(desk.main)) == ({}, {})


def test_a_change_leaves_another_checkouts_copy_alone(desk, kind):
    memory_id = desk.share(desk.main, CENTS, pinned=True)
    desk.commit(desk.main)
    other = desk.add(kind)
    before = files(other)
    desk.seen(other)
    desk.amend(desk.main, memory_id, kind="gotcha")
    desk.amend(other, memory_id, pinned=True)
    assert [desk.seen(each)[CENTS].kind for each in (other, desk.main)] == ["fact", "gotcha"]
    desk.forget(desk.main, desk.amend(desk.main, memory_id, content=DECIMALS))
    assert (desk.seen(other)[CENTS].pinned, desk.seen(desk.main), files(other)) == (True, {}, before)


def test_sharing_or_restoring_what_another_checkout_has_writes_it_here_too(desk):
    other = desk.add("worktree")
    memory_id = desk.share(desk.main, CENTS)
    assert desk.share(other, CENTS) == memory_id and files(other) == files(desk.main)
    desk.forget(other, memory_id)
    assert list(desk.seen(desk.main)) == [CENTS]
    desk.restore(other, memory_id)
    assert files(other) == files(desk.main)


@pytest.mark.parametrize("storage", ["global", "local"])
def test_one_clones_storage_leaves_anothers_memories_following_their_files(desk, storage):
    desk.share(desk.main, CENTS)
    desk.commit(desk.main)
    other = desk.add("clone")
    switch_mode(locate(str(other)), storage)
    assert list(desk.seen(other)) == [CENTS] and desk.seen(desk.main)[CENTS].scope == "team"
    put(desk.main, *files(desk.main), DECIMALS)
    assert list(desk.seen(desk.main)) == [DECIMALS]


def test_a_memory_follows_its_file_again_after_a_time_in_global_storage(desk):
    other = desk.add("clone")
    desk.share(desk.main, CENTS)
    switch_mode(locate(str(desk.main)), "global")
    assert [list(desk.seen(each)) for each in (desk.main, other, desk.main)] == [[CENTS], [], [CENTS]]
    switch_mode(locate(str(desk.main)), "local")
    put(desk.main, *files(desk.main), DECIMALS)
    assert list(desk.seen(desk.main)) == [DECIMALS]


def test_an_uncommitted_share_outlives_its_checkout(desk, kind):
    other = desk.add(kind)
    memory_id = desk.share(other, CENTS)
    shutil.rmtree(other)
    desk.restart()
    assert list(desk.seen(desk.main)) == [CENTS]
    assert f"{other} is gone, and no commit here has the file of {memory_id}" in desk.problems(desk.main)
    with desk.asking(desk.main):
        assert desk.file_sync.takes_share(desk.project_id, has_server=False)
        desk.curator.move(memory_id, "team", desk.project_id)
    assert len(files(desk.main)) == 1 and desk.problems(desk.main) == ""


def test_an_uncommitted_share_outlives_a_new_clone_at_the_same_path(desk):
    other = desk.add("clone")
    memory_id = desk.share(other, CENTS)
    shutil.rmtree(other)
    desk.add("clone")
    assert list(desk.seen(other)) == [CENTS] and memory_id in desk.problems(other)
    desk.forget(other, memory_id)
    assert (desk.seen(other), desk.problems(other)) == ({}, "")


def test_amending_a_share_that_outlived_its_checkout_keeps_it_shared(desk):
    other = desk.add("worktree")
    memory_id = desk.share(other, CENTS)
    shutil.rmtree(other)
    desk.amend(desk.main, memory_id, content=DECIMALS)
    assert (desk.seen(desk.main)[DECIMALS].scope, len(files(desk.main)), desk.problems(desk.main)) == ("team", 1, "")


def test_an_amendment_that_fails_in_another_checkout_writes_nothing_in_this_one(desk):
    other = desk.add("worktree")
    memory_id = desk.share(other, CENTS)
    with pytest.raises(ZmError, match="only for you"):
        desk.amend(desk.main, memory_id, content="Prices " * 5000)
    assert files(desk.main) == {} and desk.seen(other)[CENTS].id == memory_id


def test_someone_elses_file_in_a_deleted_clone_is_named_but_not_briefed(desk, monkeypatch):
    other = desk.add("clone")
    put(other, "a.md", CENTS)
    memory_id = desk.seen(other)[CENTS].id
    shutil.rmtree(other)
    assert desk.seen(desk.main) == {} and memory_id in desk.problems(desk.main)
    monkeypatch.setattr(stranded, "DAYS_FOR_OTHERS", -1)
    desk.restart()
    assert desk.problems(desk.main) == ""
    desk.restore(desk.main, memory_id)
    assert list(files(desk.main)) == ["a.md"]


def test_a_committed_share_stays_on_its_branch_when_its_worktree_goes(desk):
    other = desk.add("worktree")
    memory_id = desk.share(other, CENTS, pinned=True)
    desk.commit(other)
    desk.git("worktree", "remove", other)
    assert (desk.seen(desk.main), desk.problems(desk.main)) == ({}, "")
    desk.git("merge", "-q", "other")
    assert [each.id for each in desk.candidates(desk.main).pinned] == [memory_id]


def test_a_checkout_that_was_only_moved_takes_its_memories_along(desk):
    other = desk.add("clone")
    desk.share(other, CENTS)
    moved = other.rename(other.with_name("moved"))
    desk.seen(desk.main)
    assert (list(desk.seen(moved)), desk.seen(desk.main), desk.problems(desk.main)) == ([CENTS], {}, "")


def test_a_share_whose_file_was_never_written_is_kept_and_named(desk):
    memory = desk.memories.remember(Draft(CENTS, "cli", desk.project_id, scope="team")).memory
    assert list(desk.seen(desk.main)) == [CENTS] and memory.id in desk.problems(desk.main)


@pytest.mark.parametrize("broken", [f"<<<<<<< HEAD\n{CENTS}\n=======\n{DECIMALS}\n>>>>>>> other\n", "---\nkind: ["])
def test_a_file_that_is_briefly_malformed_loses_nothing_and_is_not_overwritten(desk, broken):
    memory_id = desk.share(desk.main, CENTS, pinned=True)
    desk.curator.challenge(memory_id, "The ledger has floats")
    ((name, sound),) = files(desk.main).items()
    put(desk.main, name, broken)
    assert desk.seen(desk.main) == {} and name in desk.problems(desk.main)
    with pytest.raises(ZmError, match=r"stays as it was.*being skipped"):
        desk.forget(desk.main, memory_id)
    assert files(desk.main) == {name: broken.encode()}
    put(desk.main, name, sound)
    assert [(each.id, bool(each.dispute_id)) for each in desk.candidates(desk.main).pinned] == [(memory_id, True)]


def test_a_folder_that_cannot_be_written_unshares_nothing(desk, read_only):
    memory_id = desk.share(desk.main, CENTS)
    before = desk.seen(desk.main)
    read_only()
    with pytest.raises(ZmError, match=r"stays as it was.*Permission denied"):
        desk.amend(desk.main, memory_id, kind="gotcha")
    with pytest.raises(ZmError, match="stays as it was"):
        desk.forget(desk.main, memory_id)
    with pytest.raises(ZmError, match="stays as it was"), desk.asking(desk.main):
        desk.curator.move(memory_id, "project", desk.project_id)
    assert desk.seen(desk.main) == before
    with pytest.raises(ZmError, match="only for you"):
        desk.amend(desk.main, memory_id, content=DECIMALS)
    assert {text: each.scope for text, each in desk.seen(desk.main).items()} == {CENTS: "team", DECIMALS: "project"}


def test_an_amendment_cannot_push_another_file_out_of_a_full_folder(desk, monkeypatch):
    monkeypatch.setattr(folder, "MOST_BYTES", len(CENTS + DEPLOYS))
    put(desk.main, "a.md", CENTS)
    put(desk.main, "b.md", DEPLOYS)
    with pytest.raises(ZmError, match="is full"):
        desk.amend(desk.main, desk.seen(desk.main)[CENTS].id, kind="gotcha")
    assert files(desk.main) == {"a.md": CENTS.encode(), "b.md": DEPLOYS.encode()}


def test_a_handwritten_file_keeps_its_name_and_all_that_is_not_ours(desk):
    file = put(desk.main, "billing/Prices.MD", BY_HAND)
    file.chmod(0o664)
    memory_id = desk.amend(desk.main, desk.seen(desk.main)[CENTS].id, pinned=True)
    assert file.read_bytes() == BY_HAND
    memory_id = desk.amend(desk.main, memory_id, content=DECIMALS, kind="gotcha")
    amended = BY_HAND.replace(CENTS.encode(), DECIMALS.encode()).replace(b"decision", b"gotcha")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (amended, 0o664)
    desk.forget(desk.main, memory_id)
    assert not file.exists() and desk.seen(desk.main) == {}
    desk.restart()
    desk.restore(None, memory_id)
    assert file.read_bytes() == amended and desk.seen(desk.main)[DECIMALS].pinned
    assert set_aside(desk) == b""


def test_restoring_does_not_overwrite_a_file_that_has_taken_the_name(desk):
    put(desk.main, "a.md", BY_HAND)
    memory_id = desk.seen(desk.main)[CENTS].id
    desk.forget(desk.main, memory_id)
    put(desk.main, "a.md", DEPLOYS)
    desk.restore(desk.main, memory_id)
    assert set(files(desk.main).values()) == {BY_HAND, DEPLOYS.encode()}


def test_an_erasure_takes_every_wording_from_every_checkout_and_keeps_it_out(desk):
    put(desk.main, "prices.md", CENTS)
    desk.seen(desk.main)
    desk.commit(desk.main)
    never_read, clone = desk.add("worktree"), desk.add("clone", "clone")
    switch_mode(locate(str(clone)), "global")
    desk.seen(clone)
    put(clone, "conflict.md", f"<<<<<<< HEAD\n{CENTS}\n=======\n>>>>>>> other\n")
    put(desk.main, "prices.md", DECIMALS)
    put(desk.main, "deploys.md", DEPLOYS)
    desk.erase(desk.seen(desk.main)[DECIMALS].id)
    assert [list(files(each)) for each in (desk.main, never_read, clone)] == [["deploys.md"], [], []]
    desk.git("checkout", "--", ".")
    desk.restart()
    assert list(desk.seen(desk.main)) == [DEPLOYS] and "you have erased its text" in desk.problems(desk.main)
    assert b"Prices" not in (desk.machine.home / "memory-files.json").read_bytes()
    desk.share(desk.main, CENTS)  # Saying it again is the user's own decision.
    assert (set(desk.seen(desk.main)), desk.problems(desk.main)) == ({CENTS, DEPLOYS}, "")


def test_erasing_a_forgotten_memory_takes_its_earlier_wording_but_not_its_files_next_text(desk):
    put(desk.main, "a.md", CENTS)
    desk.commit(desk.main)
    other = desk.add("worktree")
    desk.seen(other)
    put(desk.main, "a.md", DECIMALS)
    memory_id = desk.seen(desk.main)[DECIMALS].id
    desk.forget(desk.main, memory_id)
    put(desk.main, "a.md", DEPLOYS)
    desk.seen(desk.main)
    desk.erase(memory_id)
    assert (files(other), [each.content for each in desk.store.memories.touched()]) == ({}, [DEPLOYS])


def test_erasing_a_wording_that_was_edited_away_leaves_the_present_one(desk):
    ids = []
    for text in (DECIMALS, CENTS, DECIMALS):
        put(desk.main, "a.md", text)
        ids.append(desk.seen(desk.main)[text].id)
    desk.erase(ids[1])
    assert list(desk.seen(desk.main)) == [DECIMALS]


def test_an_erasure_takes_a_file_that_was_set_aside(desk):
    put(desk.main, "a.md", BY_HAND)
    memory_id = desk.seen(desk.main)[CENTS].id
    desk.forget(desk.main, memory_id)
    assert set_aside(desk) == BY_HAND
    desk.erase(memory_id)
    assert set_aside(desk) == b""


def test_a_file_that_is_set_aside_keeps_no_secret(desk):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    put(desk.main, "a.md", f"<!-- <private>quokka</private> -->\n---\nticket: SHOP-412\n---\nDeploy with {token}")
    (memory,) = desk.seen(desk.main).values()
    desk.forget(desk.main, memory.id)
    on_disk = b"".join(file.read_bytes() for file in desk.machine.root.rglob("*") if file.is_file())
    assert token.encode() not in on_disk and b"quokka" not in on_disk
    desk.restore(desk.main, memory.id)
    assert b"SHOP-412" in files(desk.main)["a.md"]


def test_a_set_aside_file_goes_when_redaction_improves_or_its_memory_is_gone(desk):
    put(desk.main, "a.md", BY_HAND)
    desk.forget(desk.main, desk.seen(desk.main)[CENTS].id)
    (copy,) = desk.machine.home.glob("forgotten-files/**/*.md")
    put(desk.machine.home / "forgotten-files/mem_gone", "b.md", DEPLOYS)
    desk.restart()
    assert set_aside(desk) == BY_HAND
    copy.write_bytes(BY_HAND + b"<private>quokka</private>")
    desk.restart()
    assert set_aside(desk) == b""


def test_erasing_a_project_takes_set_aside_files_and_leaves_other_peoples(desk):
    put(desk.main, "a.md", BY_HAND)
    put(desk.main, "b.md", DEPLOYS)
    desk.forget(desk.main, desk.seen(desk.main)[CENTS].id)
    desk.file_sync.remove(desk.store.memories.touched(), only_own=True)
    assert (set_aside(desk), list(files(desk.main))) == (b"", ["b.md"])


@pytest.mark.parametrize("scope", ["project", "personal"])
def test_erasing_what_was_amended_and_then_unshared_reaches_the_other_worktrees(desk, scope):
    memory_id = desk.share(desk.main, CENTS)
    desk.commit(desk.main)
    earlier = desk.add("worktree")
    memory_id = desk.amend(desk.main, memory_id, content=DECIMALS)
    desk.commit(desk.main)
    later = desk.add("worktree", "later")
    assert list(desk.seen(earlier)) == [CENTS]
    with desk.asking(desk.main):
        desk.curator.move(memory_id, scope, desk.project_id)
    desk.restart()
    desk.erase(memory_id)
    assert (files(earlier), files(later), desk.store.memories.touched()) == ({}, {}, [])


def test_a_checkout_knows_when_a_restore_has_a_file_to_write(desk):
    other = desk.add("worktree")
    memory = desk.memories.get(desk.share(desk.main, CENTS))
    for checkout in (desk.main, other):
        with desk.asking(checkout):
            assert desk.file_sync.lacks_file(memory) == (checkout == other)


def test_an_erasure_names_a_file_that_it_cannot_delete_and_does_not_read_it_again(desk, read_only):
    file = put(desk.main, "a.md", CENTS)
    memory_id = desk.seen(desk.main)[CENTS].id
    read_only()
    with pytest.raises(ZmError, match=f"still in {file}"):
        desk.erase(memory_id)
    assert desk.seen(desk.main) == {}


STEPS = st.tuples(
    st.sampled_from(["share", "write", "delete", "forget", "amend", "relabel", "look", "restart"]),
    st.integers(0, 1),
    st.sampled_from([CENTS, DECIMALS, DEPLOYS]),
    st.sampled_from([CENTS, DECIMALS, DEPLOYS]),
)


@settings(max_examples=30)
@given(st.lists(STEPS, min_size=10, max_size=25))
def test_each_checkout_sees_what_was_done_in_it_and_nothing_else(steps):
    with tempfile.TemporaryDirectory() as root, closing(Desk(Path(root).resolve())) as desk:
        checkouts, models = [desk.main, desk.add("worktree")], [set(), set()]
        for number, (action, index, text, new_text) in enumerate(steps):
            checkout, model, untouched = checkouts[index], models[index], files(checkouts[1 - index])
            if action == "restart":
                desk.restart()
            elif action == "share":
                desk.share(checkout, text)
                model.add(text)
            elif action == "write":
                put(checkout, f"{number}.md", text)
                model.add(text)
            elif action == "delete":
                shutil.rmtree(checkout / MEMORIES, ignore_errors=True)
                model.clear()
            elif action == "look" or text not in model:
                assert set(desk.seen(checkout)) == model
            elif action == "forget":
                desk.forget(checkout, desk.seen(checkout)[text].id)
                model.remove(text)
            elif action == "relabel":
                desk.amend(checkout, desk.seen(checkout)[text].id, kind="gotcha")
                assert desk.seen(checkout)[text].kind == "gotcha"
            else:
                desk.amend(checkout, desk.seen(checkout)[text].id, content=new_text)
                models[index] = model - {text} | {new_text}
            assert files(checkouts[1 - index]) == untouched
        assert [set(desk.seen(each)) for each in checkouts] == models
