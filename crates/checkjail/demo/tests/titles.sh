. tests/expect.sh

expect accepted "sourdough" "Sourdough for beginners" "one word leads the title"
expect accepted "cast iron" "Cast iron care in five steps" "two words lead the title"
expect flagged "sourdough" "Ten things to know about sourdough" "a late keyword is flagged"
expect flagged "rye" "Sourdough for beginners" "a missing keyword is flagged"

echo "$failures of 4 went wrong"
[ "$failures" -eq 0 ]
