"""Parses a command line as Bash does, in one pass.

No library does this within a bound: tree-sitter's grammar takes quadratic memory on an unfinished pipeline, and
misreads valid forms such as a command after a here-document's `;`.

There are no syntax errors. A shell runs the lines before a mistake, and may be another shell than Bash. So a stray
token is skipped, the end of the text closes whatever is open, and every command that can be found is judged.
"""

import re

from zm.base.shell.effort import Effort
from zm.base.shell.syntax import (
    Assignment,
    Block,
    Branches,
    Command,
    ForLoop,
    Function,
    Node,
    Parameter,
    Pipeline,
    Redirected,
    Redirection,
    Subshell,
    Text,
    WhileLoop,
    Word,
    literal,
)
from zm.base.shell.word_reader import WordReader

DECLARERS = ("export", "declare", "local", "readonly", "typeset")

_WORD_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANKS = re.compile(r"(?>(?:[ \t]++|\\\n)*)(?:#[^\n]*)?")
_LINE = re.compile(r"([^\n]*)\n?")
_CLOSER = re.compile(rf";;&|;;|;&|\)|(?:\}}|then|elif|else|fi|do|done|esac){_WORD_END}")
_OPENER = re.compile(rf"\(|(?:\{{|\[\[|if|for|select|while|until|case|function){_WORD_END}")
_PREFIX = re.compile(rf"!(?=[ \t(])|coproc[ \t]|time(?:[ \t]+-p)?[ \t]*(?=!|{_OPENER.pattern})")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_IN = re.compile(rf"in{_WORD_END}")
_TEST_END = re.compile(rf"\]\]{_WORD_END}")
_CASE_END = re.compile(rf"esac{_WORD_END}")
_LIST_END = re.compile(r"\)")
_NO_PARAMETERS = re.compile(r"[ \t]*\([ \t]*\)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\[[^]\[`(\n]*+\])?(\+?)=")
_ARRAY_KEY = re.compile(r"\[[^]\[`(\n]*+\]=")
_REDIRECTION = re.compile(r"(?:[0-9]++|\{\w++\})?(<<<|<<-|<<|<>|<&|>&|>>|>\||>!(?= )|&>>|&>|[<>](?!\())")
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"([^"]*)\"""", re.DOTALL)


def parse(source: str, effort: Effort) -> Node:
    return _Parser(source, effort).script()


class _Parser(WordReader):
    def __init__(self, source: str, effort: Effort) -> None:
        super().__init__(source, effort)
        # Here-documents whose bodies start on the next line, each with its delimiter as it was written.
        self._awaited: list[tuple[Redirection, str]] = []
        self._open_substitutions = 0

    def script(self) -> Node:
        return self._block()[0]

    def _substituted_commands(self) -> Node:
        outer, self._awaited = self._awaited, []
        self._open_substitutions += 1
        with self._effort.nested():
            body, _ = self._block(")")
        self._open_substitutions -= 1
        outer += self._awaited
        self._awaited = outer
        return body

    def _block(self, *closers: str) -> tuple[Block, str]:
        """Reads statements up to and including one of these tokens, and returns that token too."""
        statements: list[Node] = []
        while True:
            self._skip_lines()
            if self._is_at_end():
                return Block(statements), ""
            if found := self._take(_CLOSER):
                if found[0] in closers:
                    return Block(statements), found[0]
            elif self._source.startswith("&>", self._at) or not self._skip(";", "&", "|"):
                statement = self._and_or_list()
                statements.append(Subshell(statement) if self._skip("&") else statement)

    def _and_or_list(self) -> Node:
        """A command before `&&` is taken to succeed, so that `cd build && rm -r *` is judged in build."""
        statements = [self._pipeline()]
        while operator := self._skip("&&", "||"):
            self._skip_lines()
            statement = self._pipeline()
            only_assigns = isinstance(statement, Command) and not statement.words
            if operator == "||" and isinstance(last := statements[-1], Branches):
                last.branches.insert(-1, statement)
            elif operator == "||" or only_assigns:
                statements.append(Branches([statement, Block([])]))
            else:
                statements.append(statement)
        return statements[0] if len(statements) == 1 else Block(statements, is_and_list=True)

    def _pipeline(self) -> Node:
        while self._take(_PREFIX):
            self._skip_blanks()
        stages = [self._command()]
        while self._take(_PIPE):
            self._skip_lines()
            stages.append(self._command())
        return stages[0] if len(stages) == 1 else Pipeline(stages)

    def _command(self) -> Node:
        if arithmetic := self._arithmetic("(("):
            body: Node = _expanding([[arithmetic]])
        elif found := self._take(_OPENER):
            with self._effort.nested():
                body = self._compound_command(found[0])
        else:
            return self._simple_command()
        redirections = []
        self._skip_blanks()
        while redirection := self._redirection():
            redirections.append(redirection)
            self._skip_blanks()
        return Redirected(body, redirections) if redirections else body

    def _compound_command(self, opener: str) -> Node:
        self._skip_blanks()
        match opener:
            case "(":
                return Subshell(self._block(")")[0])
            case "{":
                return self._block("}")[0]
            case "[[":
                return _expanding(self._words_until(_TEST_END))
            case "if":
                return self._if()
            case "for" | "select":
                return self._for()
            case "while" | "until":
                return WhileLoop(self._block("do")[0], self._block("done")[0])
            case "case":
                return self._case()
        return self._function(self._word())

    def _if(self) -> Node:
        conditions: list[Node] = []
        branches: list[Node] = []
        closer = "elif"
        while closer == "elif":
            conditions.append(self._block("then")[0])
            branch, closer = self._block("elif", "else", "fi")
            branches.append(branch)
        branches.append(self._block("fi")[0] if closer == "else" else Block([]))
        return Block([*conditions, Branches(branches)])

    def _for(self) -> Node:
        values: list[Word] = [[Parameter("@", is_quoted=True)]]
        if arithmetic := self._arithmetic("(("):
            variable, values = "", [[arithmetic]]
        else:
            variable = literal(self._word())
            self._skip_lines()
            if self._take(_IN):
                values = self._words()
        self._skip_blanks()
        self._skip(";")
        self._skip_lines()
        return ForLoop(variable, values, self._block("done")[0] if self._skip("do") else self._command())

    def _case(self) -> Node:
        words = [self._word()]
        branches: list[Node] = []
        self._skip_lines()
        self._take(_IN)
        closer = ";;"
        while closer.startswith(";"):
            self._skip_lines()
            if self._take(_CASE_END):
                break
            words += self._words_until(_LIST_END)
            branch, closer = self._block(";;", ";&", ";;&", "esac")
            branches.append(branch)
        has_default = literal(words[-1]) == "*"
        return Block([_expanding(words), Branches(branches if has_default and branches else [*branches, Block([])])])

    def _function(self, name: Word) -> Node:
        self._take(_NO_PARAMETERS)
        self._skip_lines()
        with self._effort.nested():
            return Function(literal(name), self._command())

    def _simple_command(self) -> Node:
        command, takes_assignments = Command([], [], []), True
        while True:
            self._skip_blanks()
            if redirection := self._redirection():
                command.redirections.append(redirection)
            elif takes_assignments and (found := self._take(_ASSIGNMENT)):
                command.assignments.append(self._assignment(found))
            elif word := self._word():
                if not command.words:
                    if self._take(_NO_PARAMETERS):
                        return self._function(word)
                    takes_assignments = literal(word) in DECLARERS
                command.words.append(word)
            else:
                return command

    def _assignment(self, found: re.Match[str]) -> Assignment:
        is_array = bool(self._skip("("))
        values = self._words_until(_LIST_END) if is_array else [self._word()]
        return Assignment(found[1], values, is_array, appends=bool(found[3]), sets_element=bool(found[2]))

    def _redirection(self) -> Redirection | None:
        if not (found := self._take(_REDIRECTION)):
            return None
        self._skip_blanks()
        start = self._at
        redirection = Redirection(found[1], self._word())
        if found[1] in ("<<", "<<-") and self._at > start:
            self._awaited.append((redirection, self._source[start : self._at]))
        return redirection

    def _words(self) -> list[Word]:
        words = []
        self._skip_blanks()
        while word := self._word():
            words.append(word)
            self._skip_blanks()
        return words

    def _words_until(self, closer: re.Pattern[str]) -> list[Word]:
        """Reads the words of a test, an array or a list of patterns, where operators start no command."""
        words = []
        self._skip_lines()
        while not self._take(closer) and not self._is_at_end():
            self._take(_ARRAY_KEY)
            if word := self._word():
                words.append(word)
            else:
                self._skip(*";&|()<>")
            self._skip_lines()
        return words

    def _skip_blanks(self) -> None:
        """Also skips a comment."""
        self._effort.spend(0.5)
        self._take(_BLANKS)

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self._skip("\n"):
            awaited, self._awaited = self._awaited, []
            for redirection, delimiter in awaited:
                redirection.target = self._here_document(delimiter, strips_tabs=redirection.operator == "<<-")
            self._skip_blanks()

    def _here_document(self, written_delimiter: str, *, strips_tabs: bool) -> Word:
        delimiter, lines = _QUOTING.sub(r"\1\2\3", written_delimiter), []
        while not self._is_at_end() and (found := self._take(_LINE)):
            self._effort.spend(0.2)
            line = found[1].lstrip("\t") if strips_tabs else found[1]
            if line == delimiter:
                break
            if self._open_substitutions and line.startswith(delimiter) and line[len(delimiter)] == ")":
                self._at = found.end(1) - len(line) + len(delimiter)
                break
            lines.append(f"{line}\n")
        if delimiter != written_delimiter:
            return [Text("".join(lines), is_quoted=True)]
        return self._reader_of("".join(lines))._quoted_parts(closed_by_quote=False)


def _expanding(words: list[Word]) -> Command:
    """A command that only expands these words, which may hold substitutions."""
    return Command([], [[Text(":")], *words], [])
