# zero-memory warns of staged <private> blocks. `zm install git` writes this file.
[ ! -e .zero-memory-ignore ] || exit 0
git diff --cached --name-only --diff-filter=d -z 2>/dev/null |
    xargs -0 -r git --literal-pathspecs grep --cached --no-color -I -l -i -E '(^|[^`])<private([[:space:]][^<>]*)?>' -- 2>/dev/null |
    sed 's/^/zero-memory: this commit holds a <private> block, in /' >&2
