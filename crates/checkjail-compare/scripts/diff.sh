# Writes the patch from $commit to the listed paths of $copy, twice: as text, and with every file as
# binary. Of the copy's own git folder it uses the objects, and no configuration, index or ref.
set -eu
exchange=$1 copy=$2 commit=$3
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null LC_ALL=C
export GIT_DIR="$exchange/git"
git init --quiet --template= --bare
echo "$copy/.git/objects" > "$GIT_DIR/objects/info/alternates"
export GIT_WORK_TREE="$copy"
cd "$copy"
git read-tree "$commit^{commit}"
git update-index --force-remove -z --stdin < "$exchange/gone"
git update-index --add --replace -z --stdin < "$exchange/present"
git diff-index --cached --patch --binary "$commit^{commit}" > "$exchange/text.diff"
mkdir "$GIT_DIR/info"
echo '* -diff' > "$GIT_DIR/info/attributes"
git diff-index --cached --patch --binary "$commit^{commit}" > "$exchange/binary.diff"
