# Makes the empty folder $copy a checkout of one commit. A fetch of that commit alone brings no
# later object, and no ref, tag or remote.
set -eu
exchange=$1 copy=$2 source=$3 commit=$4
shift 4
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="$exchange/config" LC_ALL=C
cat > "$GIT_CONFIG_GLOBAL" <<END
[safe]
directory = *
[core]
logAllRefUpdates = false
attributesFile = /dev/null
[maintenance]
auto = false
[user]
name = checkjail
email = checkjail@localhost
END
fail() {
  echo "$1: $(head -n 3 "$exchange/said" | tr '\n' ' ')" >&2
  exit 1
}
cd "$copy"
commit=$(git --git-dir="$source" rev-parse --verify "$commit^{commit}" 2> "$exchange/said") ||
  fail 'the repository has no such `base_commit`'
git init --quiet --template= --initial-branch=main
git fetch --quiet --no-tags --no-write-fetch-head --update-shallow "$@" "$source" "$commit" 2> "$exchange/said" ||
  fail "the repository can't be read"
git update-ref HEAD "$commit"
git read-tree --reset -u HEAD

: > "$exchange/test-paths"
if [ -e "$exchange/tests.diff" ]; then
  git apply --index --whitespace=nowarn "$exchange/tests.diff" 2> "$exchange/said" ||
    fail "the \`test_patch\` doesn't apply"
  git diff-index --cached --name-only -z HEAD > "$exchange/test-paths"
  git commit --quiet --allow-empty --message 'Add the tests of the task'
fi

: > "$exchange/code-paths"
if [ -e "$exchange/code.diff" ]; then
  git apply --numstat -z "$exchange/code.diff" > "$exchange/code-paths" 2> "$exchange/said" ||
    fail "the patch can't be read"
fi
