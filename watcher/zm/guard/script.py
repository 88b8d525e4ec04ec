"""Follows a command line as a shell would, without running any of it, and reports each run that it could lead to."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from zm.base.shell.effort import Effort
from zm.base.shell.parser import DECLARERS, parse
from zm.base.shell.syntax import (
    UNKNOWN,
    Assignment,
    Block,
    Branches,
    Command,
    ForLoop,
    Function,
    Node,
    Pipeline,
    Redirected,
    Redirection,
    Subshell,
    Substitution,
    WhileLoop,
    literal,
)
from zm.guard.expansion import Expander, Variables, split_fields, value_of
from zm.guard.launchers import launched_by
from zm.guard.printing import printed_by
from zm.guard.runs import Run

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_LEAVERS = ("exit", "return", "continue", "break")
_STEPS_PER_RUN = 5


def follow(command: str, variables: Variables, project_root: str, effort: Effort, check: Callable[[Run], None]) -> None:
    """Calls `check` for every run, in every branch and every round of a loop.

    What comes after an `if` or a `case` depends on the branch that was taken. Trying all combinations would take
    exponential time, so the command is followed once with every first branch, once with every second, and so on.
    """
    script, reading = parse(command, effort), _Reading(project_root, effort, check)
    while reading.branch < reading.most_branches:
        _Shell(reading, dict(variables)).walk(script, UNKNOWN)
        reading.branch += 1


@dataclass
class _Reading:
    """What all the shells of one command line share."""

    project_root: str
    effort: Effort
    check: Callable[[Run], None]
    branch: int = 0
    most_branches: int = 1
    functions: dict[str, Node] = field(default_factory=dict)


@dataclass
class _Shell:
    reading: _Reading
    variables: dict[str, tuple[str, ...]]
    calls: tuple[str, ...] = ()  # The functions that are running.
    has_left: bool = False  # Through `exit` or the like, so that what follows is not reached from here.

    def walk(self, node: Node, fed: str) -> str:
        """Returns what the node prints, given what it is fed."""
        with self.reading.effort.nested():
            match node:
                case Command():
                    return self._command(node, fed)
                case Block():
                    return self._joined(self.walk(each, fed) for each in node.statements)
                case Subshell():
                    return self._subshell().walk(node.body, fed)
                case Pipeline():
                    return self._pipeline(node, fed)
                case Redirected():
                    run = self._run([], node.redirections, fed)
                    self.reading.check(run)
                    return self.walk(node.body, run.fed)
                case Branches():
                    return self._branches(node, fed)
                case ForLoop():
                    return self._for(node, fed)
                case WhileLoop():
                    return self._while(node, fed)
                case Function():
                    # It is judged even if it is not called here, since some clients keep their shell.
                    self.reading.functions[node.name] = node.body
                    self._subshell()._call(node.name, [UNKNOWN], UNKNOWN)
                    return ""

    def _subshell(self) -> "_Shell":
        self.reading.effort.spend(len(self.variables) / 20)
        return _Shell(self.reading, dict(self.variables), self.calls)

    def _expander(self) -> Expander:
        return Expander(self.variables, lambda body: self._subshell().walk(body, UNKNOWN), self.reading.effort)

    def _joined(self, outputs: Iterable[str]) -> str:
        pieces = []
        for output in outputs:
            self.reading.effort.spend(0, characters=len(output))
            pieces.append(output)
        return "".join(pieces)

    def _read(self, script: str, fed: str = UNKNOWN) -> str:
        return self.walk(parse(script, self.reading.effort), fed)

    def _pipeline(self, node: Pipeline, fed: str) -> str:
        if self.calls and all(_program_of(stage) == self.calls[-1] for stage in node.stages):
            self.reading.check(replace(self._run([], [], fed), forks_itself=True))
        for stage in node.stages:
            fed = self._subshell().walk(stage, fed)
        return fed

    def _branches(self, node: Branches, fed: str) -> str:
        outcomes: list[tuple[dict[str, tuple[str, ...]], str]] = []
        for branch in node.branches:
            shell = self._subshell()
            outcome = shell.variables, shell.walk(branch, fed)
            if not shell.has_left and outcome not in outcomes[-1:]:
                outcomes.append(outcome)
        if not outcomes:
            return ""
        self.reading.most_branches = max(self.reading.most_branches, len(outcomes))
        variables, printed = outcomes[min(self.reading.branch, len(outcomes) - 1)]
        self.variables.update(variables)
        return printed

    def _for(self, node: ForLoop, fed: str) -> str:
        values = self._expander().fields(node.values) or [UNKNOWN]
        if len(values) > 2 and all(value.isdigit() for value in values):  # A counter's two ends stand for it.
            values = [values[0], values[-1]]

        def one_round(value: str) -> str:
            self.variables[node.variable] = (value,)
            return self.walk(node.body, fed)

        return self._joined(map(one_round, values))

    def _while(self, node: WhileLoop, fed: str) -> str:
        """There is a round for each line that it reads, and for each `shift`. Any other loop gets one round."""
        one_round = Block([node.condition, node.body])
        if _program_of(node.condition) == "read":
            self.reading.effort.spend(characters=len(fed))
            return self._joined(self.walk(one_round, line) for line in fed.splitlines() or [UNKNOWN])
        while True:
            before = len(self.variables.get("@", ()))
            self.walk(one_round, fed)
            if not 0 < len(self.variables.get("@", ())) < before:
                return UNKNOWN

    def _command(self, node: Command, fed: str) -> str:
        words = self._expander().fields(node.words)
        run = self._run(words, node.redirections, fed)
        if node.assignments:
            # Before a program's name, assignments are for that program only.
            shell = self._subshell() if words and words[0] not in DECLARERS else self
            for assignment in node.assignments:
                shell._assign(assignment)
            run = replace(run, variables=shell.variables)
        return self._start(run)

    def _run(self, words: Sequence[str], redirections: Sequence[Redirection], fed: str) -> Run:
        outputs, expander = [], self._expander()
        for redirection in redirections:
            if redirection.operator.startswith("<<"):
                fed = expander.text(redirection.target)
            elif ">" in redirection.operator:
                names = expander.fields([redirection.target])
                outputs += [name for name in names if not (redirection.operator == ">&" and name.isdigit())]
            elif (source := _piped_commands(redirection)) is not None:
                fed = expander.output_of(source)
            else:
                expander.text(redirection.target)
                fed = UNKNOWN
        folder = value_of(self.variables, "PWD")
        return Run(tuple(words), folder, self.variables, self.reading.effort, tuple(outputs), fed)

    def _assign(self, assignment: Assignment) -> None:
        expander, name = self._expander(), assignment.name
        values = expander.fields(assignment.values) if assignment.is_array else [expander.text(assignment.values[0])]
        if assignment.sets_element or (assignment.appends and assignment.is_array):
            values = [*self.variables.get(name, ()), *values]
        elif assignment.appends:
            values = [value_of(self.variables, name) + values[0]]
        self.reading.effort.spend(len(values) / 10, characters=sum(map(len, values)))
        self.variables[name] = tuple(values)

    def _start(self, run: Run) -> str:
        self.reading.effort.spend(_STEPS_PER_RUN, characters=len(run.fed) + len(run.folder))
        self.reading.check(run)
        if run.program in self.reading.functions and run.program not in self.calls:
            return self._call(run.program, run.words[1:], run.fed)
        if run.program == "eval":
            return self._read(" ".join(run.words[1:]), run.fed)
        if run.program in _SHELLS or (run.program in ("source", ".") and run.words[1:2] == ("/dev/stdin",)):
            return self._start_shell(run)
        self._apply_builtin(run)
        with self.reading.effort.nested():
            outputs = [self._start(each) for each in launched_by(run)]
        return self._joined(outputs) if outputs else printed_by(run, self.reading.project_root)

    def _call(self, name: str, arguments: Sequence[str], fed: str) -> str:
        outer = self.variables.get("@", (UNKNOWN,))
        self.variables["@"] = tuple(arguments)
        printed = _Shell(self.reading, self.variables, (*self.calls, name)).walk(self.reading.functions[name], fed)
        self.variables["@"] = outer
        return printed

    def _start_shell(self, run: Run) -> str:
        arguments = run.parsed("-o -O --rcfile", options_first=True)
        if arguments.has("-n"):  # It only checks the syntax.
            return ""
        self.reading.effort.spend(len(run.variables) / 20)
        shell, operands = _Shell(self.reading, {**run.variables, "PWD": (run.folder,)}), arguments.operands
        if arguments.has("-c") and operands:
            shell.variables |= {"0": tuple(operands[1:2]) or (UNKNOWN,), "@": tuple(operands[2:])}
            return shell._read(operands[0], run.fed)
        if arguments.has("-s") or operands[:1] in ([], ["-"], ["/dev/stdin"]):
            shell.variables["@"] = tuple(operands if arguments.has("-s") else operands[1:])
            return shell._read(run.fed)
        return UNKNOWN

    def _apply_builtin(self, run: Run) -> None:
        """Follows the commands that change the shell itself."""
        match run.program:
            case "cd" | "pushd" | "popd":
                self._change_folder(run)
            case "read":
                self._read_line(run)
            case "mapfile" | "readarray":
                self.variables[(run.parsed("-d -n -s -u").operands or ["MAPFILE"])[0]] = tuple(run.fed.splitlines())
            case "set" if (operands := run.parsed("-o", options_first=True).operands) or "--" in run.words:
                self.variables["@"] = tuple(operands)
            case "shift" if (values := self.variables.get("@", (UNKNOWN,))) != (UNKNOWN,):
                count = "".join(run.words[1:2])
                self.variables["@"] = values[int(count) if count.isdecimal() and len(count) < 4 else 1 :]
            case "unset":
                self.variables.update(dict.fromkeys(run.operands, ()))
            case "printf" if name := run.parsed("-v", options_first=True).value("-v"):
                self.variables[name] = (printed_by(run, self.reading.project_root),)
            case "trap" if run.operands:
                self._subshell()._read(run.operands[0])
            case program if program in DECLARERS:  # With assignments that were quoted, as in `export "a=b"`.
                pairs = (word.partition("=") for word in run.operands)
                self.variables.update({name: (value,) for name, equals, value in pairs if equals})
            case program if program in _LEAVERS:
                self.has_left = True

    def _read_line(self, run: Run) -> None:
        arguments = run.parsed("-a -d -n -N -p -t -u")
        line, names = run.fed.partition("\n")[0], arguments.operands or ["REPLY"]
        fields = [each for each in split_fields(line, run.variables) if each]
        if array := arguments.value("-a"):
            self.variables[array] = tuple(fields)
            return
        fields = [*fields[: len(names) - 1], " ".join(fields[len(names) - 1 :]), *[""] * len(names)]
        for name, value in zip(names, fields, strict=False):
            self.variables[name] = (UNKNOWN if UNKNOWN in line else value,)

    def _change_folder(self, run: Run) -> None:
        target, pushed = next(iter(run.operands), value_of(self.variables, "HOME")), self.variables.get("DIRSTACK", ())
        if run.program == "pushd":
            self.variables["DIRSTACK"] = (run.folder, *pushed)
        elif run.program == "popd":
            target, self.variables["DIRSTACK"] = next(iter(pushed), UNKNOWN), pushed[1:]
        elif target == "-":
            target = value_of(self.variables, "OLDPWD")
        folder = os.path.join(run.folder, target)
        self.variables.update(OLDPWD=(run.folder,), PWD=(UNKNOWN if UNKNOWN in folder else os.path.normpath(folder),))


def _program_of(node: Node) -> str:
    """The name of the first program in a node, as it is written."""
    while isinstance(node, Block) and node.statements:
        node = node.statements[0]
    return literal(node.words[0]) if isinstance(node, Command) and node.words else ""


def _piped_commands(redirection: Redirection) -> Node | None:
    """The commands in `< <(commands)`."""
    match redirection.target:
        case [Substitution(body, is_pipe=True)]:
            return body
    return None
