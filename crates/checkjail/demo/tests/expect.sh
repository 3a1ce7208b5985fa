# Usage: expect accepted|flagged KEYWORD TITLE WHAT
failures=0
expect() {
    if sh check-title.sh "$2" "$3" >/dev/null; then got=accepted; else got=flagged; fi
    if [ "$got" = "$1" ]; then
        echo "ok: $4"
    else
        echo "FAIL: $4 (was $got)"
        failures=$((failures + 1))
    fi
}
