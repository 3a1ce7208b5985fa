[ "$(sh slug.sh Rye)" = rye ] || { echo "FAIL: Rye is not made lower case"; exit 1; }
