#!/bin/sh
# Usage: check-title.sh KEYWORD TITLE
# Flags a title that doesn't lead with its keyword.
set -euf

keyword=$(echo "$1" | tr '[:upper:]' '[:lower:]')
lead=$(echo "$2" | tr '[:upper:]' '[:lower:]' | cut -d ' ' -f 1-3)

for word in $keyword; do
    case " $lead " in
        *" $word "*) ;;
        *) echo "flagged: '$word' doesn't lead the title"; exit 1 ;;
    esac
done
