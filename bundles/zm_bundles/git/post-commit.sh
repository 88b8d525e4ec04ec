# zero-memory takes a commit for the hand-off, if capture is on. `zm install git` writes this file.
git_dir=$(git rev-parse --git-dir)
[ ! -d "$git_dir/rebase-merge" ] && [ ! -d "$git_dir/rebase-apply" ] || exit 0 # Those commits are not new work.
exec >/dev/null 2>&1
printf '{"commit":"%s","second":%s}' "$(git rev-parse HEAD)" "$(date +%s)" | @HOOK@
