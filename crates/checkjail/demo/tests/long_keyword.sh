. tests/expect.sh

expect accepted "no knead rye bread" "No knead rye bread in one day" "four words lead the title"

[ "$failures" -eq 0 ]
