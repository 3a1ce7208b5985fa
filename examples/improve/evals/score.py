"""Stands in for a model that grades: a criterion scores by the share of its phrases in the prompt."""

import json
import os
from pathlib import Path

prompt: str = Path("prompts/support.md").read_text().lower()
rubric: dict[str, list[str]] = json.loads(Path(os.environ["CHECKJAIL_SCENARIO"]).read_text())
scores = {name: 10 * sum(phrase in prompt for phrase in phrases) / len(phrases) for name, phrases in rubric.items()}
print(json.dumps({"scores": scores}))
