# How opencode starts, in the release that OPENCODE_RELEASE names.

case ${OPENCODE_RELEASE:=2.0} in
  1.4) options="--format --model --agent --dangerously-skip-permissions" ;;
  1.18) options="--format --model --agent --auto" ;;
  2.0) options="--format --model --agent --auto --standalone" ;;
esac
asks=yes standalone= agent=build
while [ $# != 0 ]; do
  case $1 in
    --help) echo "Options: $options --help"; exit ;;
    --*) case " $options " in *" $1 "*) ;; *) echo "Unknown option $1" >&2; exit 1; esac
  esac
  case $1 in
    --auto | --dangerously-skip-permissions) asks= ;;
    --standalone) standalone=yes ;;
    --agent) agent=$2 ;;
  esac
  shift
done

if [ "$OPENCODE_RELEASE" = 2.0 ]; then
  [ "$standalone" ] || { echo "the service does the work"; exit; }
elif [ -d .opencode ] && [ ! -e .opencode/.gitignore ] && [ -z "$OPENCODE_DISABLE_PROJECT_CONFIG" ]; then
  echo .gitignore > .opencode/.gitignore || exit 1
fi

# An agent has these without asking, unless the settings deny them.
tools() {
  python3 -IS - "$agent" "$(cat "${OPENCODE_CONFIG:-/dev/null}")" "$OPENCODE_CONFIG_CONTENT" <<'END'
import json, sys
agents = [json.loads(text or "{}").get("agent", {}).get(sys.argv[1], {}) for text in sys.argv[2:]]
print("none" if any(agent.get("permission") == {"*": "deny"} for agent in agents) else "shell edit")
END
}
