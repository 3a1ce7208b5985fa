# Stands in for a model. It gets the task, the criteria and the diff on stdin.
if grep -q '^ *+.*bash'; then
    echo '{"verdict": "fail", "reason": "bash is no POSIX tool."}'
else
    echo '{"verdict": "pass", "reason": "It uses only POSIX tools."}'
fi
