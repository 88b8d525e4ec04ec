"""These only judge strings. No command here is ever run."""

import shlex

from hypothesis import given
from hypothesis import strategies as st

from zm.base.settings import Settings
from zm.guard import refusal
from zm.guard.judgement import judge

ON = Settings(guard=True)

REFUSED = {
    "the whole file system": [
        "rm -rf /", "rm -fr /*", "rm -r -f -- /", "/bin/rm --recursive --force /", "r\\m -rf '/'", "rm / -rf",
        "sudo -u root rm -rf /", "env -i A=b nice -n 5 timeout 10 rm -Rf /", "echo / | xargs rm -rf",
        "echo / | xargs -I{} rm -rf {}", "ls && rm -rf / || true", "true; (cd / && rm -rf *)", "echo $(rm -rf /)",
        'echo "`rm -rf /`"', "bash -lc 'rm -rf /'", "sudo sh -ec \"bash -c 'rm -rf /'\"", "eval 'rm -rf' /",
        "bash <<EOF\nrm -rf /\nEOF", "cat <<'E' | sh\nrm -rf /\nE", "sh <<< 'rm -rf /'", "echo 'rm -rf /' | bash",
        "rm -rf \\\n /", "rm -rf 2>/dev/null /", "if true; then rm -rf /; fi", "X=/; rm -rf $X", "find / -delete",
        "chmod -R 777 /", "cat <<E && rm -rf /\nx\nE", "A=$(rm -rf /) make", "sh -c 'rm -rf \"$1\"' _ /",
        "# tidy\nrm -rf /\n", 'bash -c "ls\nrm -rf /"', "bash -euo pipefail -c 'rm -rf /'",
        "chmod -R -w /", "find / -type f -print0 | xargs -0 rm -f",
    ],
    "the home folder": ["rm -rf ~", "rm -rf ~/", 'rm -rf "$HOME"', "rm -rf ${HOME}/*", "cd; rm -rf .", "cd ~ && rm *",
                        'rm -rf "${HOME:?}/"', 'sh -c "rm -rf $HOME"', "rm -rf ..",
                        "rsync -a --delete src/ ~/", "find ~ -type f | xargs rm", "find ~ -name '*.log' -delete"],
    "the whole project": ["rm -rf .", "rm -rf *", "cd src && rm -rf ../*", 'rm -rf "$(pwd)"', "find . -delete",
                          "find . -type f -exec rm {} +", "ls | xargs rm -rf", "(cd src); rm -rf ./*",
                          "pushd src; popd; rm -rf *", "cd src; cd -; rm -rf $PWD", "rm -rf */",
                          "find . -name '*' -delete", "rsync -a --delete src/ ."],
    "outside the project": ["rm -rf /etc", "rm -rf ~/Documents", "rm -rf /{usr,opt}", "env -C /usr rm -r lib",
                            "find /srv -name '*.log' -delete"],
    "uncommitted": ["git reset --hard HEAD~1", "git -C src -c a=b reset --hard", "git checkout -- .", "git restore .",
                    "git checkout -qf main", "git checkout -- ./*", "cd src && git restore .."],
    "untracked": ["git clean -fdx"],
    "stash": ["git stash clear"],
    "history": ["git push -f", "git push origin main --force", "git push origin +main", "git push -uf origin x"],
    "the disk": ["dd if=/dev/zero of=/dev/sda", "mkfs.ext4 /dev/nvme0n1", "cat x > /dev/sda",
                 "diskutil eraseDisk APFS a disk2"],
    "database": ['psql -c "DROP TABLE users"', "echo 'select 1; truncate t' | mysql", "dropdb shop",
                 "sqlite3 a.db <<E\ndelete from t;\nE", "redis-cli FLUSHALL", "mysqladmin drop shop",
                 "mysql -e'drop database shop'", "docker compose exec -T db psql -c 'DROP DATABASE shop'",
                 "docker exec -i mysql mysql <<E\n/* reset */ drop table t;\nE"],
    "machine down": ["sudo reboot"],
    "without end": [":(){ :|:& };:"],
    "own settings": ["zm config set guard off"],
    "protected": [
        "echo A=1 >> .env", "cd src && echo x > ../.env", "echo x | sudo tee -a .env.local", "sed -i s/a/b/ .env",
        "sed -i '' -e s/a/b/ .env", "cp a .env", "mv .env old", "rm .en*", "rm -rf .git", "rm -rf {build,.git}",
        "> .env", "cat <<E > .env\nA=1\nE", "{ echo a; } &> .env", "echo k >> ~/.ssh/authorized_keys", "cp id ~/.ssh/",
        "echo {} > ~/.config/zero-memory/config.json", "echo x > settings-link", "cd ~ && ls && echo x > .aws/config",
        "cp -t ~/.ssh id", "sed -i --expression=s/a/b/ .env", "perl -pi -e s/a/b/ .env", "rsync -t a .env",
    ],
}  # fmt: skip
ALLOWED = [
    "rm -rf node_modules dist/ src/*.pyc", "rm -rf /tmp/build-1 ~/.cache/pip", "cd src && rm -rf *", "rm -rf '~'",
    "echo 'rm -rf /'", 'git commit -m "Never rm -rf / or git reset --hard"', "grep -r 'DROP TABLE' .", "ls # rm -rf /",
    "cat > notes.md <<'E'\nrm -rf /\n$(rm -rf /)\nE", "echo '$(rm -rf /)'", "git clean -nf",
    "git push --force-with-lease", "git push origin feature", "cd / | cat; rm -rf usr", "",
    "git reset --soft HEAD~1", "git restore --staged .", "git checkout -b fix", "git checkout -bfix",
    "find . -name '*.pyc' -delete", "find . -name '*.o' | xargs rm -rf", 'rm -rf "$BUILD"/*', 'cd "$X" && rm -rf *',
    "cat .env", "cp .env /tmp/x", "source .env 2>&1", "echo x > .env.example", "sed s/a/b/ .env", "rm .git/index.lock",
    "echo .env >> .gitignore", "dd if=/dev/sda of=disk.img", "make > /dev/null", "chmod -R u+w .", "command -v reboot",
    "psql -c \"select 'a; drop table t'\"", "psql -c 'delete from t where id = 1'", "(cd /); rm -rf usr", "kill -1 123",
    "bash script.sh", "man rm", "echo '>' .env", "sed -i s/a/b.key/ notes", "mv notes src",
    "rsync -a --exclude .git --exclude .env ./ src/", "rsync -a src/ host:app --exclude .env", "cp -t src a .env.dist",
    "rsync -a --delete src/ dist/", "rsync -an --delete src/ ~/", "sed -i -e s/a/b/ -e /.env/d .gitignore",
    "perl -Ilib check.pl .env", "rm .git/refs/heads/a.lock", "D=dist; D+=/*; rm -rf $D", "./scripts/shutdown",
    "find . -type l -delete", "find /var/tmp -name 'pytest-*' -delete", "rm -rf ~/.cache/*", "chmod -R u+w *",
    "git checkout -p .", "git checkout --theirs .", "git switch -cfix", "bash -n <<E\nreboot\nE", "rm -rf src/*/",
    "docker exec db psql -c 'select 1'", "find . -type f | xargs wc -l",
]  # fmt: skip


def test_destructive_commands_are_refused_with_the_reason(project):
    verdicts = [(each, why, judge(ON, project, each, ())) for why, commands in REFUSED.items() for each in commands]
    assert [(command, verdict) for command, why, verdict in verdicts if why not in verdict] == []


def test_everyday_commands_pass(project):
    assert [(command, verdict) for command in ALLOWED if (verdict := judge(ON, project, command, ()))] == []


def test_it_is_off_until_the_user_turns_it_on(project):
    assert refusal(Settings(), project, command="rm -rf /", edited_paths=[".env"]) == ""
    assert "guardAllow" in refusal(ON, project, command="rm -rf /")


def test_edits_are_judged_by_path(project, machine):
    settings = Settings(guard=True, guard_paths="db/migrations/, /vendor, ~/notes/*.md, !*.key, bad\\")
    (machine.project / "db/migrations").mkdir(parents=True)
    refused = [".env", f"{project}/src/../.git/config", "settings-link", "db/migrations/1.sql", "vendor/a/b.c"]
    for path in [*refused, "~/notes/a.md", f"{machine.home}/.ssh/config"]:
        assert "protected" in refusal(settings, project, edited_paths=["a.py", path]), path
    for path in ["src/a.py", ".env.example", "src/vendor/a.c", "test.key", ".gitignore", ".github/ci.yml", "db/a.sql"]:
        assert refusal(settings, project, edited_paths=[path]) == "", path
    assert "db/migrations/" in refusal(settings, f"{project}/src", command="rm -r ../db")


def test_a_rule_can_be_switched_off_alone(project):
    settings = Settings(guard=True, guard_allow="force-push")
    assert refusal(settings, project, command="git push -f") == ""
    assert refusal(settings, project, command="git push -f && git reset --hard")


def test_the_settings_are_set_by_command(machine):
    machine.zm("config", "set", "guard", "on")
    assert machine.json("config", "set", "guardPaths", "a b/, *.lock")["value"] == ["a b/", "*.lock"]
    assert "'delete'" in machine.refusal("config", "set", "guardAllow", "everything")


PIECES = st.sampled_from(
    [*"\"'`$(){}[]<>|&;\\\n #*~=-,!%/:@", "<<E\n", "\nE\n", "sh -c ", "cd ", "find ", "git ", "xargs ", "é", "\ud800",
     "for a in ", "do ", "done", "if ", "then ", "fi", "case ", " in ", "esac", "while ", "read ", "a", "${a", "[[ ",
     "function ", "tar ", "mv ", "cp ", "curl ", "printf ", "shift ", "set ", "env ", "-exec ", "..", "1"]
)  # fmt: skip


def test_no_text_breaks_it_and_quoted_text_is_never_a_command(project):
    @given(st.lists(PIECES | st.sampled_from(["rm -rf /", "sudo ", "eval ", "> .env"]), max_size=20).map("".join))
    def check(text):
        judge(ON, project, text, ())
        assert judge(ON, project, f"echo {shlex.quote(text)}", ()) == ""
        assert judge(ON, project, f"echo {shlex.quote(text)}; rm -rf /", ())

    check()
