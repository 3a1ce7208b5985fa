#!/usr/bin/env bash
# The one step of ../action.yml, which describes the INPUT_* variables.
set -euo pipefail

refuse() {
    echo "::error::$1"
    echo status=2 >> "$GITHUB_OUTPUT"
    exit 2
}

if [[ -n $INPUT_BASE ]]; then
    base=$INPUT_BASE
elif [[ -n ${GITHUB_BASE_REF:-} ]]; then
    # In full, since a tag named origin/main would win over the short form.
    base=refs/remotes/origin/$GITHUB_BASE_REF
else
    refuse "This event is no pull request, so give the input 'base'."
fi

# Each value is joined to its option, so that it can't be taken for another option.
options=("-C=${INPUT_DIRECTORY:-.}" "--base=$base" "--markdown=$GITHUB_STEP_SUMMARY")
if [[ -n $INPUT_SARIF ]]; then
    options+=("--sarif=$INPUT_SARIF")
fi
case $INPUT_REQUIRE_RED in
    true) options+=(--require-red) ;;
    false) ;;
    *) refuse "The input 'require-red' is true or false." ;;
esac

case $INPUT_PROGRAM in
    /*) program=$INPUT_PROGRAM ;;
    "")
        # Built outside the checkout, whose .cargo and rust-toolchain.toml are the branch's.
        root=$RUNNER_TEMP/checkjail
        (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path crates/checkjail --root "$root") ||
            refuse "checkjail couldn't be built. Install Rust 1.95 first, or give the input 'program'."
        program=$root/bin/checkjail
        ;;
    *) refuse "The input 'program' is an absolute path. A relative one would name a file of the branch." ;;
esac

# The runner obeys lines such as ::error::, and the branch's tests can print any line.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
"$program" check "${options[@]}" 2>&1 || status=$?
echo "::$token::"

echo "status=$status" >> "$GITHUB_OUTPUT"
exit "$status"
