# Stands in for an agent. Its first try at the hyphens passes the tests, but not the judge.
case $(cat) in
*"voted fail"*) echo 'echo "$1" | tr A-Z a-z | tr " " -' ;;
*"with hyphens"*) echo 'bash -c '\''s=${1,,}; echo "${s// /-}"'\'' - "$1"' ;;
*) echo 'echo "$1" | tr A-Z a-z' ;;
esac > slug.sh
