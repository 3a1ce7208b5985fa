set -e
sh -n check-title.sh
if grep -n '[[:space:]]$' check-title.sh; then
    echo "error: trailing white space in check-title.sh"
    exit 1
fi
