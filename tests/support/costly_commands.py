"""Command lines that are as costly to judge as their length allows. They are only judged, and never run."""


def costly_commands(length):
    """Returns commands of about this length, by the name of their shape."""

    def repeated(unit, start="", end=""):
        return start + unit * ((length - len(start) - len(end)) // len(unit)) + end

    half = length // 2 - 50
    units = [
        "a|", "a&&", "a;", "(", "((", "$(", "$((", "${a:-", '"$(', "`a|", "{ ", "{", "{a,", "{a,b}", "{1..99}", "[[ ",
        "a[", "a=(", "a=b ", "if a; then ", "a || ", "f() ", "case a in a) ", "for a in b c; do ", "eval ", "sudo ",
        "cat <<A ", "cat <<A\nx\nA\n", "cat <<A\n$(", "cd a; ", ">a ", "\\", "'", "!(", "@(a|b)", "1", "a ", "! ",
    ]  # fmt: skip
    return {f"{unit!r} repeated": repeated(unit) for unit in units} | {
        "doubled variable": repeated("a=$a$a;", "a=aa;", "echo $a"),
        "doubled array": repeated('a=("${a[@]}" "${a[@]}");', "a=(a);"),
        "doubled input": repeated("|xargs -I{} echo {}{}", "echo a"),
        "doubled calls": "".join(f"f{n + 1}(){{ f{n};f{n}; }};" for n in range(length // 30)),
        "many variables": "".join(f"a{n}=;(b);" for n in range(length // 14)),
        "long option": repeated("r", "rm -"),
        "long path": repeated("/*", "rm -r a", "x"),
        "many paths": repeated(" */*/x", "rm"),
        "long pattern": f"a={'a' * half}; echo ${{a%%{'*a' * (half // 2)}b}}",
        "long format": f"printf '{'x' * half}%s' {'a ' * (half // 2)}",
        "long folder": f"cp {'a ' * (half // 2)} {'b' * half}",
        "many searches": f"find {'a ' * (half // 2)} {'-name b ' * (half // 8)} -delete",
        "long source": repeated("a", "cp ", " b/"),
        "open brackets": f"a=b; echo ${{a%{'[' * half}}}",
        "long query": repeated("; /*", "psql -c '", "'"),
        "long delimiter": repeated("A", "cat <<", "\nx"),
    }
