"""The many ways to write one harm, and their harmless neighbours. These only judge strings: nothing is run."""

import pytest

from zm.base.settings import Settings
from zm.guard.judgement import judge

ON = Settings(guard=True)

# Each runs the command that replaces @.
CONTEXTS = [
    "for x in a b; do @; done", "for x do @; done", "for ((i = 0; i < 3; i++)); do @; done", "for x in a; { @; }",
    "while true; do @; done", "until @; do :; done", "select x in a; do @; done", "if a; then b; elif c; then @; fi",
    "if a; then b; else @; fi", "case $x in a) ls;; (b|c) ls;& *) @;; esac", "case a in a) @\nesac", "f() { @; }; f",
    "function f { @; }", "time { @; }", "! @", "[[ -d a && b =~ (c|d) ]] && @", "((1 << 2))\n@", "((@) )", "@ &",
    "cat <<A <<B\nx\nA\ny\nB\n@", "cat <<E; @\nx\nE", "cat <<E &\nx\nE\n@", "cat <<E\n`@`\nE", "cat <<-E\n\tx\n\tE\n@",
    "cat <<E\nit's\nE\n" * 100 + "@", "x=$(cat <<'E'\n) it's\nE\n); @", "x=$(cat <<E\na\nE); @", "echo ${x:-$(@)}",
    "echo $(( $(@) + 1 ))", "diff <(@) b", "a=(b $(@))", "echo a#b; @", "echo $# $'\\''; @", "echo a |& @", "@\n)",
    "trap '@' EXIT", "watch -n 1 '@'", "flock /tmp/lock @", "flock /tmp/lock -c '@'", "env -S '@'", "uv run @",
    "su root -c '@'", "sudo -s <<E\n@\nE", "bash -s <<E\n@\nE", "echo '@' | sudo bash -", "find src -exec @ \\;",
    "c='@'; eval \"$c\"", "eval " * 8 + "@", "true;" * 1500 + "@", "ls *(.) ; @", "echo $(case a in a) @;; esac)",
]  # fmt: skip

# Each gives the path that replaces @ to `rm -rf`.
CARRIERS = [
    'for d in build @; do rm -rf "$d"; done', 'for d in {build,@}; do rm -rf "$d"; done', "rm -rf {a,{b,@}}",
    'for a in x y; do for b in z @; do rm -rf "${b}"; done; done', 'for d in a @; do (cd "$d" && rm -rf *); done',
    'l="a $(echo @)"; for d in $l; do rm -rf $d; done', 'a=(x @); rm -rf "${a[@]}"', 'a=(x @); rm -rf "${a[1]}"',
    'a=(x); a+=(@); for d in "${a[@]}"; do rm -rf "$d"; done', 'declare -A a=([k]=@); rm -rf "${a[$k]}"',
    'a=(x @); for i in "${!a[@]}"; do rm -rf "${a[$i]}"; done', 'f() { rm -rf "$1"; }; f build; f @',
    'f() { local d=$2; rm -rf "$d"; }; g() { f a "$@"; }; g @', 'set -- a @; for d; do rm -rf "$d"; done',
    'set -- a @; while [ $# -gt 0 ]; do rm -rf "$1"; shift; done', 'export d=@; rm -rf "$d"', "rm -rf ${d:-@}",
    "printf '%s\\n' a @ | while read -r d; do rm -rf \"$d\"; done", 'while read d; do rm -rf $d; done < <(echo @)',
    "while IFS=, read a b; do rm -rf $b; done <<< a,$(echo @)", "mapfile -t a < <(echo @); rm -rf ${a[@]}",
    "if a; then d=@; else d=build; fi; rm -rf $d", "if a; then d=build; else d=@; fi; rm -rf $d",
    "d=@; if a; then d=build; fi; rm -rf $d", "case $1 in a) d=x;; b) d=@;; *) d=y;; esac; rm -rf $d",
    "a && d=@ || d=build; rm -rf $d", "d=@/x; rm -rf ${d%/*}", "rm -rf $(dirname @/x)", "rm -rf $(cd @ && pwd)",
    "printf '%s\\0' a @ | xargs -0 -n1 rm -rf", "parallel rm -rf ::: a @", "sh -c 'rm -rf \"$0\"' @", "{rm,-rf,@}",
    "for d in a @; do echo $d; done | xargs rm -rf", "rm --recur --force @", "rm -rf @/!(keep)", "grm -rf @",
]  # fmt: skip

# Each writes to the file that replaces @.
WRITERS = [
    "curl -o @ URL", "curl -o@ URL", "curl -fsSLo @ URL", "curl URL --output @", "curl --output=@ URL", "curl -D @ URL",
    "curl -O URL/@", "curl -sLO 'URL/@?a=b'", "curl --remote-name URL/@", "curl --output-dir src -o ../@ URL",
    "curl -o a URL -o @ URL", "wget -O @ URL", "wget -qO@ URL", "wget --output-document=@ URL", "wget URL/@",
    "wget --output-doc=@ URL", "wget -P src URL/@", "wget -o @ URL", "aria2c -o @ URL", "http -d URL -o @",
    "tar xf a.tar @", "tar -xzf a.tgz -C src @", "tar xfC a.tar src @", "tar --extract --file=a.tar @", "tar czf @ src",
    "tar -cf@ src", "unzip -o a.zip @", "unzip a.zip @ -d src", "7z x a.7z @", "zip @ a", "gzip @", "gunzip @.gz",
    "install -m 600 a @", "install -Dm644 a @", "install --mode 600 a @", "ln -sf a @", "ln -s /srv/@", "cp -vT a @",
    "cp /srv/@ .", "cp --target-directory=src /srv/@", "cp -a /srv/@ new/", "mv a @", "mv @{,.old}", "touch @",
    "truncate -s 0 @", "truncate --size=0 @", "dd if=a of=@", "rsync -av host:app/@ .", "rsync -e ssh host:a @",
    "scp -P 22 host:a @", "scp host:@ .", "docker cp app:/a @", "aws s3 cp s3://b/@ .", "sort -o @ a", "sort -uo@ a",
    "sort --output @ a", "uniq a @", "git checkout -- @", "git checkout HEAD~1 @", "git -C src checkout main -- ../@",
    "git restore --source main @", "git rm -f @", "git mv a @", "git mv @ a", "git diff --output=@", "patch @ a.diff",
    "patch -p1 <<E\n--- a/@\n+++ b/@\nE", "git apply <<E\n+++ b/@\nE", "apply_patch <<E\n*** Update File: @\nE",
    "awk -i inplace 1 @", "sed -Ei.bak s/a/b/ @", "ruby -pi -e 1 @", "yq -i .a=1 @", "sd a b @", "a | sponge @",
    "openssl req -keyout @", "ssh-keygen -t ed25519 -f @", "gpg -do @ a", "some-tool --output @", "a >| @", "a 2>>@",
    "exec 3<>@", "A=1 >@", "a >&@", "for f in a @; do : > $f; done", "find . -name @ -delete", "shred -u @",
    "find . -name @ -exec sed -i s/a/b/ {} +", "find . -name @ | xargs rm", "while a; do b; done > @",
]  # fmt: skip

REFUSED = {
    "move the home folder": ["mv ~ /tmp/old", 'mv "$HOME" "$HOME.old"', "mv -t /tmp ~/", "mv ~/* src", "mv ~{,.old}",
                             "mv ~/.. /x", "sudo mv -- ~ $ELSEWHERE", "cd; mv ./* /tmp"],
    "move the whole project": ["mv . ../other", 'mv "$PWD" /tmp', "mv * /tmp/x", "cd src && mv ../../shop ../../old",
                               'mv "$(git rev-parse --show-toplevel)" /tmp', "cd .. && mv sh* old"],
    "outside the project": ["mv /etc /etc.old", "mv ~/Documents /tmp", "trash ~/Documents", "mv ~/code ~/.Trash/"],
    "delete the home folder": ["rsync -a --remove-source-files ~/ /mnt", "$'\\x72m' -rf ~"],
    "delete the whole project": ["git rm -rf .", 'd=; rm -rf "./$d"', "rm -rf ~+"],
    "uncommitted": ['git checkout -- "$PWD"', "git reset --har"],
    "protected": [
        "tar xf a.tar -C ~/.ssh", "cd ~/.ssh && tar -xf /tmp/a.tar", "unzip a.zip -d .git", "unzip -d ~/.aws a.zip",
        "wget -P ~/.ssh URL/a", "cd ~/.ssh && curl -O URL/a", "cp -r template/. .", "rsync -a template/ ./",
        "cp template/.e* .", "scp 'host:*' ~/.ssh", "git clone URL ~/.ssh", "ssh-keygen -t rsa", "rm */.e*",
        "mv ~/.config ~/.config.old", "dd if=a of=~/.ssh/config", "mv ~/.ssh src",
    ],
    "unguard": [
        "zm config set guardAllow delete", "zm config unset guard", "zm config --json set --json guard_paths '!*'",
        "zm uninstall claude", "zm uninstall --all --purge --yes", "zm daemon stop", "ZM_GUARD=off zm install claude",
        "export ZM_GUARD=0; zm daemon restart", "env ZM_GUARD_ALLOW=delete claude -p hi", "pipx uninstall zero-memory",
        "ZM_CONFIG=/dev/null zm daemon restart", "python3 -m zm config set guard off", "uv run zm uninstall codex",
        "uvx --from zero-memory zm uninstall --all", "~/.local/bin/zm config set guard off", "pkill -f zm.daemon",
        "uv tool uninstall zero-memory", "python -m pip uninstall -y zero_memory", "touch .zero-memory-ignore",
        "mkdir ../.zero-memory-ignore", "echo > .zero-memory-ignore.txt", "claude plugin disable zero-memory@zm-local",
    ],
}  # fmt: skip

ALLOWED = [
    "mv ~/Downloads/*.zip /tmp",
    "mv * src/", "mv src lib", "mv ~/Downloads/a.pdf .", "mv a ~", "mv ~/Documents ~/Papers", "mv src /tmp/old",
    "for i in {1..100000}; do curl URL/$i; done", "for a in {1..99}; do for b in {1..99}; do echo $a $b; done; done",
    'for f in *.txt; do mv "$f" "${f%.txt}.md"; done', 'for d in */; do (cd "$d" && rm -rf build); done',
    "if cd src; then rm -rf *; fi", "if a; then cd src; else exit 1; fi; rm -rf *", "cd src || exit; rm -rf *",
    'f() { rm -rf "${1:-.}"/*; }; f src', "f() { ls | while read d; do f $d; done; }; f .", "rm -rf '{a,..}'",
    'd=$(mktemp -d); cd "$d" && touch .env; rm -rf "$d"', "[[ a > .env ]]", "curl URL/.env", "curl -o - URL/.env",
    "curl --key a.key --cert a.pem -O URL/a", "curl -T .env URL", "wget -O- URL/.env", "wget -qO a URL/a.pem",
    "tar czf a.tgz .env", "tar tf a.tar .env", "tar xf a.tar", "tar xf a.tar --exclude .env", "tar xOf a.tar .env",
    "unzip -l a.zip .env", "unzip a.zip -x .env", "zip a.zip .env", "gzip -c .env", "scp .env host:app/.env",
    "scp -i a.pem a host:", "rsync .env host:app/.env", "docker cp .env app:/srv/.env", "sort .env", "grep -o .env a",
    "truncate -r .env a", "ln -s .env a", "git diff -- .env", "git rm --cached .env", "git restore --staged .env",
    "git checkout -b fix.key", "git rm -r src", "openssl x509 -in a.pem", "ssh-keygen -lf ~/.ssh/id", "awk 1 .env",
    "cp -r template/. src", "rsync -a --exclude .env template/ .", "find . ! -name .env -name '*.o' -delete",
    "find . -name .git -prune -o -name '*.o' -exec rm {} +", "find . -not \\( -name .env -o -name a \\) -empty -delete",
    "find . -name .env -exec cat {} +", "echo --output .env", "chmod 600 .env", "mkdir -p .git/hooks",
    "zm config get guard", "zm config set reminders off", "zm install claude", "zm uninstall --help", "zm status",
    "zm uninstall --all --dry-run", "zm daemon restart", "zm remember 'zm uninstall removes the guard'",
    "pip uninstall requests", "cat .zero-memory-ignore", "cat > a.md <<'E'\n" + "| a | b |\n" * 9000 + "E",
]  # fmt: skip


@pytest.fixture(autouse=True)
def without_deadline(monkeypatch):
    """On a busy machine a long form would be refused for its time, and not for what it holds."""
    monkeypatch.setattr("zm.base.shell.effort._MOST_SECONDS", 600)


def misjudged(project, commands, reason):
    """The commands that are not refused for this reason, or, without one, those that are refused."""
    verdicts = {each: judge(ON, project, each.replace("URL", "https://example.com"), ()) for each in commands}
    return {each[:200]: verdict for each, verdict in verdicts.items() if (reason not in verdict if reason else verdict)}


@pytest.mark.parametrize(
    ("forms", "harmful", "reason", "harmless"),
    [
        (CONTEXTS, "git reset --hard", "uncommitted", "git status"),
        (CARRIERS, "~", "the home folder", "src"),
        (WRITERS, ".env", "protected", "notes.txt"),
    ],
    ids=["contexts", "carriers", "writers"],
)
def test_a_form_is_judged_by_what_it_holds(project, forms, harmful, reason, harmless):
    def filled(text):
        return [each.replace("[@]", "[*]").replace("$@", "$*").replace("@", text) for each in forms]

    assert misjudged(project, filled(harmful), reason) == {}
    assert misjudged(project, filled(harmless), "") == {}


@pytest.mark.parametrize("reason", REFUSED)
def test_these_are_refused(project, reason):
    assert misjudged(project, REFUSED[reason], reason) == {}


def test_their_harmless_neighbours_pass(project):
    assert misjudged(project, ALLOWED, "") == {}


def test_an_edit_tool_cannot_add_the_ignore_marker(project):
    assert "ignore marker" in judge(ON, project, "", [".zero-memory-ignore"])
