"""How `zm --help` arranges the commands, and the examples that each one's help ends with."""

import click

SECTIONS = {
    "Every day": ["remember", "recall", "list", "status", "ui", "review", "brief", "receipt"],
    "Earlier sessions": ["sessions", "search", "show", "resume", "blame", "how", "learn"],
    "Correcting": ["amend", "forget", "restore", "close", "rules"],
    "Setting up": ["install", "welcome", "capture", "pause", "backfill", "config", "completion", "model", "uninstall"],
    "Sharing": ["share", "init", "connect", "login", "project", "sync", "logout", "disconnect"],
    "For other programs": ["boot", "wrap", "mcp", "import", "export"],
    "Upkeep": ["doctor", "logs", "backup", "scrub", "daemon", "upgrade", "bundle"],
    "Running a team server": ["serve", "admin"],
}

# Each begins with its command. A group shows the first of its own.
EXAMPLES = """
admin add-user NAME --team TEAM
admin add-team TEAM
admin add-token NAME --label ci --read-only --days 90
admin list-teams
admin list-tokens NAME
admin list-users --json
admin remove-member NAME TEAM
admin remove-team TEAM
admin remove-token ID
admin remove-user NAME
admin set-password NAME
admin set-role NAME TEAM reader
amend ID "Prices are integer cents, in every currency."
amend ID --pin
backfill
backup create
backup list
backup restore
backup restore --exact FILE
blame src/cart.py
boot --format json --limit 10
brief --prompt "Why is the checkout test flaky?" --explain
bundle export zm-bundle
capture on
capture off --all
close ID
completion bash >> ~/.bashrc
completion zsh >> ~/.zshrc
completion fish > ~/.config/fish/completions/zm.fish
config get reminders
config list
config set briefHandoffChars 0
config unset briefHandoffChars
connect https://memory.example.com
daemon install
daemon restart
daemon run
daemon start
daemon stop
daemon uninstall
disconnect
doctor --fix
export > memories.jsonl
export --all > everything.jsonl
forget ID
forget --erase --session ID
forget --erase --before 2026-01-01 --dry-run
how
how lint
import --dry-run CLAUDE.md
init --storage local
install claude codex
install cursor --project . --dry-run
learn on --with claude
learn on --with http://localhost:11434/v1 --model qwen3:14b
learn off
learn run --dry-run
learn run --requests requests
learn run --answers answers
learn status
list --kind decision
login
login --token - < token.txt
logout
logs -f
mcp
model download
pause 1h
pause off
project --no-sync
project --default-scope team
project adopt ~/old/shop
project adopt upstream
recall "how are prices stored"
receipt
remember --kind decision "Prices are integer cents; floats once put invoices a cent off."
remember --until 2027-03-31 "Staging is down, so skip the smoke tests."
restore ID
resume
resume 3f9a1c2e --in codex
review
review --accept ID
rules approve ID
rules dismiss ID
rules list
rules pin ID
rules promote ID --when "writing a migration"
rules retire ID
rules snooze ID
rules unpin ID
scrub --dry-run
search "flaky checkout test"
serve --database-url postgresql://zm@db/zm --public-url https://memory.example.com
sessions
sessions "why did refunds fail last week"
sessions --file src/cart.py --since 2026-02-01
share ID
show 3f9a1c2e
show 3f9a1c2e --around 12
status
sync
ui
ui --no-open --port 8700
uninstall codex
uninstall --all --purge
upgrade
upgrade ~/src/zero-memory --server
welcome
wrap aider --model sonnet
wrap --file-flag --context my-agent
""".strip().splitlines()


def add_examples(command: click.Command, path: str) -> None:
    examples = [line for line in EXAMPLES if f"{line} ".startswith(f"{path} ")]
    if isinstance(command, click.Group):
        examples = examples[:1]
        for name, subcommand in command.commands.items():
            add_examples(subcommand, f"{path} {name}")
    command.epilog = "\n".join(
        ["\b", "Example:" if len(examples) == 1 else "Examples:", *(f"  zm {each}" for each in examples)]
    )


def list_in_sections(group: click.Group, context: click.Context, formatter: click.HelpFormatter) -> None:
    for title, names in SECTIONS.items():
        commands = filter(None, (group.get_command(context, name) for name in names))
        with formatter.section(title):
            formatter.write_dl([(f"{each.name:<10}", each.get_short_help_str(200)) for each in commands])
