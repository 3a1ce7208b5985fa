[ "$(sh slug.sh "rye bread")" = rye-bread ] || { echo "FAIL: the words are not joined"; exit 1; }
