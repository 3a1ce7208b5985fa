"""Stands in for a model that proposes: it adds a line for the lowest criterion."""

import json
import sys
from pathlib import Path

ADVICE: dict[str, str] = {
    "accuracy": "Ask for the order number, and quote the refund policy.\n",
    "tone": "Apologise once, in plain words.\n",
}

scenarios: list[dict] = json.load(sys.stdin)["current"]["scenarios"]
lowest: str = min(ADVICE, key=lambda name: sum(scenario["scores"][name] for scenario in scenarios))
path = Path("prompts/support.md")
proposal = {"criterion": lowest, "path": str(path), "content": path.read_text() + ADVICE[lowest], "why": "It scores lowest."}
print(json.dumps({"proposals": [proposal]}))
