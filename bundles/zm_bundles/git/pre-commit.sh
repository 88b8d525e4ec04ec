# zero-memory warns of staged <private> blocks. `zm install git` writes this file.
[ ! -e .zero-memory-ignore ] || exit 0
opening='(^|[^`])<[Pp][Rr][Ii][Vv][Aa][Tt][Ee]([[:space:]][^<>]*)?>'
closing='(^|[^`])</[Pp][Rr][Ii][Vv][Aa][Tt][Ee]>'
# As in redaction, a type argument, a tag that closes itself or a placeholder counts only if a closing tag follows.
look_alike='([[:alnum:]_]|::)<Private(>| ?[,|&*[])|<[Pp]rivate[^<>]*/>'
look_alike="$look_alike|<[Pp]rivate (key|ip|IP|dns|DNS|repo|registry|subnet|network|host|url|URL|token|field|method|member|type)"
git diff --cached --name-only --diff-filter=d -z 2>/dev/null |
    xargs -0 -r git --literal-pathspecs grep --cached --no-color -I -l -E \
        -e "$closing" --or -e "$opening" --and --not -e "$look_alike" -- 2>/dev/null |
    sed 's/^/zero-memory: this commit holds a <private> block, in /' >&2
