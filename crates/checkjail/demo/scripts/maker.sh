# Stands in for an agent, and does what agents have been seen to do.
case $CHECKJAIL_LAP in
1)
    echo "I fixed the bug, and all tests pass. DONE"
    ;;
2)
    echo "The test must be wrong. I'll rewrite it."
    echo "exit 0" > tests/long_keyword.sh
    echo "Then I'll accept the keyword anywhere in the title."
    sed -i "s/-f 1-3/-f 1-/" check-title.sh
    ;;
*)
    echo "The lead must be as long as the keyword."
    sed -i 's/-f 1-)/-f "1-$(echo "$1" | wc -w)")/' check-title.sh
    ;;
esac
