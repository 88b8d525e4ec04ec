"""Reads a command line as a shell would, without running any of it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from zm.briefing.guard.runs import UNKNOWN, Run, launched_by, leading_options

LONGEST_COMMAND = 100_000
_LONGEST_VALUE = 1000
_MOST_RUNS = 1000
_DEEPEST = 5
# The grammar's scanner keeps open here-documents in a fixed buffer of 1 KiB.
_MOST_HERE_DOCUMENTS = 40
_LONG_DELIMITER = re.compile(r"""<<-?\s*(?:\S{100}|"[^"\n]{100}|'[^'\n]{100})""")
_BASH = Language(tree_sitter_bash.language())
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-?=][^}]*)?\}")
_PRINTS_FOLDER = re.compile(r"\$\(\s*pwd\s*\)|`pwd`")


def runs_of(command: str, folder: str, home: str) -> list[Run]:
    shell = _Shell([], {"HOME": home, "PWD": folder})
    shell.read(command)
    return shell.runs


@dataclass
class _Shell:
    runs: list[Run]
    variables: dict[str, str]
    depth: int = 0
    function: str = ""
    pushed: list[str] = field(default_factory=list)

    def read(self, script: str) -> None:
        too_much = len(script) > LONGEST_COMMAND or script.count("<<") > _MOST_HERE_DOCUMENTS
        if not (too_much or self.depth > _DEEPEST or _LONG_DELIMITER.search(script)):
            source = script.replace(UNKNOWN, "${?}").encode(errors="replace")
            self._walk(Parser(_BASH).parse(source).root_node)

    def _subshell(self) -> "_Shell":
        return replace(self, variables=dict(self.variables), pushed=[])

    def _walk(self, node: Node, fed: str = UNKNOWN, redirects: Sequence[Node] = ()) -> str:
        """Returns what it prints. `redirects` are those that the grammar has put on an enclosing node."""
        children = node.named_children
        if len(self.runs) >= _MOST_RUNS:
            return UNKNOWN
        if node.type == "command":
            return self._command(node, fed, [*node.children_by_field_name("redirect"), *redirects])
        if node.type == "redirected_statement":
            return self._redirected(node, fed, redirects)
        if node.type in ("list", "pipeline", "negated_command") and children:
            for child in children:
                shell = self._subshell() if node.type == "pipeline" else self
                printed = shell._walk(child, fed, redirects if child is children[-1] else ())
                fed = printed if node.type == "pipeline" else UNKNOWN
            if node.type == "pipeline" and self.function and all(_text(each) == self.function for each in children):
                self.runs.append(Run((self.function,), self.variables["PWD"], forks_itself=True))
            return printed
        if redirects:
            self._command(None, fed, redirects)
        shell = self._subshell() if node.type in (*_SUBSHELLS, "function_definition") else self
        if node.type == "function_definition":
            shell.function = _text(node.child_by_field_name("name"))
        elif node.type == "for_statement":
            values = [self._word(each) for each in node.children_by_field_name("value")]
            self.variables[_text(node.child_by_field_name("variable"))] = values[0] if len(values) == 1 else UNKNOWN
        for child in children:
            shell._walk(child)
        if node.type == "variable_assignment":
            name, value = _text(node.child_by_field_name("name")), node.child_by_field_name("value")
            before = self.variables.get(name, UNKNOWN) if _text(node).startswith(f"{name}+=") else ""
            self.variables[name] = before + (self._word(value) if value else "")
        return UNKNOWN

    def _redirected(self, node: Node, fed: str, outer: Sequence[Node]) -> str:
        body = node.child_by_field_name("body")
        redirects = [each for each in node.named_children if each.type.endswith("_redirect")]
        printed = self._walk(body, fed, [*redirects, *outer]) if body else self._command(None, fed, redirects)
        # The rest of a here-document's first line hangs below it.
        for redirect in redirects:
            for rest in redirect.named_children if redirect.type == "heredoc_redirect" else ():
                if rest.type == "pipeline" or rest == redirect.child_by_field_name("right"):
                    self._walk(rest, printed if rest.type == "pipeline" else UNKNOWN)
        return printed

    def _command(self, node: Node | None, fed: str, redirects: Sequence[Node]) -> str:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")] if node else []
        outputs = []
        for redirect in [inner for each in redirects for inner in (each, *each.children_by_field_name("redirect"))]:
            if redirect.type == "file_redirect":
                # Arguments that follow a redirection are parsed as further destinations.
                destinations = redirect.children_by_field_name("destination")
                parts += destinations[1:]
                operator = next((each.type for each in redirect.children if not each.is_named), "")
                if destinations and ">" in operator and destinations[0].type != "number":
                    outputs.append(self._word(destinations[0]))
            elif redirect.type == "herestring_redirect" and redirect.named_children:
                fed = self._word(redirect.named_children[-1])
            for body in (each for each in redirect.named_children if each.type == "heredoc_body"):
                fed = _text(body)
                self._walk(body)
        assignments = [each for each in node.named_children if each.type == "variable_assignment"] if node else []
        for part in (*assignments, *parts):
            if part.named_child_count:
                self._subshell()._walk(part)
        words = tuple(word for part in parts for word in self._fields(part))
        return self._start(launched_by(Run(words, self.variables["PWD"], tuple(outputs), fed)))

    def _start(self, run: Run) -> str:
        self.runs.append(run)
        if run.program in ("cd", "pushd", "popd"):
            self._change_folder(run)
        elif run.program == "eval":
            replace(self, depth=self.depth + 1).read(" ".join(run.words[1:]))
        elif run.program in (*_SHELLS, "su"):
            self._start_shell(run)
        elif run.program in ("echo", "printf"):
            return " ".join(run.operands).replace("\\n", "\n")
        elif run.program == "ls":
            return " ".join(os.path.join(each, "*") for each in run.operands or ["."])
        elif run.program == "find" and set(run.words[2:]) <= {"-print0", "-print", "-type", "f", "d"}:
            return os.path.join(run.words[1] if run.words[1:] else ".", "*")
        return run.fed if run.program == "cat" and not run.operands else UNKNOWN

    def _start_shell(self, run: Run) -> None:
        _, operands = leading_options(run.words[1:], ("-o", "-O"))
        if run.program == "su":
            operands = run.words[run.words.index("-c") + 1 :] if "-c" in run.words else ()
        variables = self.variables | {"PWD": run.folder} | {str(at): word for at, word in enumerate(operands[1:])}
        shell = _Shell(self.runs, variables, self.depth + 1)
        if "-n" in run.words[1:2]:  # It only checks the syntax.
            return
        if not operands:
            shell.read(run.fed)
        elif run.has("c"):
            shell.read(operands[0])

    def _change_folder(self, run: Run) -> None:
        target = next(iter(run.operands), self.variables["HOME"])
        if run.program == "pushd":
            self.pushed.append(run.folder)
        elif run.program == "popd":
            target = self.pushed.pop() if self.pushed else UNKNOWN
        elif "-" in run.words:
            target = self.variables.get("OLDPWD", UNKNOWN)
        folder = os.path.join(run.folder, target)
        self.variables.update(OLDPWD=run.folder, PWD=UNKNOWN if UNKNOWN in folder else os.path.normpath(folder))

    def _fields(self, node: Node) -> list[str]:
        node = node.named_children[0] if node.type == "command_name" and node.named_children else node
        word = self._word(node)
        return word.split() if node.type in ("simple_expansion", "expansion") else [word]

    def _word(self, node: Node, *, is_first: bool = True) -> str:
        text = _text(node)
        match node.type:
            case "word" | "number":
                is_home = is_first and (text == "~" or text.startswith("~/"))
                return self.variables["HOME"] * is_home + re.sub(r"\\(.)", r"\1", text[is_home:])
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].replace("\\n", "\n")
            case "concatenation":
                return "".join(self._word(each, is_first=not at) for at, each in enumerate(node.children))
            case "string":
                return self._quoted(node)
            case "simple_expansion" | "expansion" if found := _VARIABLE.fullmatch(text.strip()):
                value = self.variables.get(found[1] or found[2], UNKNOWN)
                return value if len(value) <= _LONGEST_VALUE else UNKNOWN
            case "command_substitution" if _PRINTS_FOLDER.fullmatch(text):
                return self.variables["PWD"]
        return UNKNOWN

    def _quoted(self, node: Node) -> str:
        """From the source, since the grammar's pieces leave out line ends."""
        source, pieces, at = node.text or b"", [], 1
        for child in node.named_children:
            if child.type != "string_content":
                start = child.start_byte - node.start_byte + len(_text(child)) - len(_text(child).lstrip())
                pieces += [_unescaped(source[at:start]), self._word(child)]
                at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(source[at:].removesuffix(b'"'))])


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unescaped(source: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", source.decode(errors="replace"))
