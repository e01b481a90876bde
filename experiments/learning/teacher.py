"""What a strong teacher is worth beside self-play."""

from typing import Any

from experiments.study import ppg, run, seeds, table
from rlgames.reporting.terminal import pr_text
from rlgames.stats import Estimate


def teacher() -> str:
    """A student of `best_2` against the default TD(λ) run, with the same network and the same CPU time."""
    teaching = ("train", "algorithm=distill", "distill.teacher=network", "distill.teacher.checkpoint=best_2")
    match = ("opponent=network", "luck=true", "games=10000", "seed=3011")
    lines = []
    for seed in seeds():
        by_td = run(f"training/default-{seed}", "train", f"seed={seed}")
        budget = f"cpu_minutes={by_td['cpu_seconds'] / 60:.2f}"
        student = run(f"learning/student-{seed}", *teaching, budget, "threads=1", f"seed={seed}")
        both = (f"player.checkpoint={student['checkpoint']}", f"opponent.checkpoint={by_td['checkpoint']}")
        played = run(f"learning/student-{seed}-judged", "evaluate", *match, *both)
        line = {"seed": seed}
        for name, trained in (("TD", by_td), ("the student", student)):
            line[f"CPU s of {name}"], line[f"PR of {name}"] = f"{trained['cpu_seconds']:.0f}", _last_pr(trained)
        lines.append(line | {"the student's ppg against TD": ppg(played["adjusted"]["ppg"])})
    return f"""{table(lines)}

Each student has its TD run's CPU time, and the matches are luck-adjusted.

```sh
rlgames train out=td
rlgames {" ".join(teaching)} cpu_minutes=5 threads=1 out=pupil
rlgames evaluate player.checkpoint=pupil {match[0]} opponent.checkpoint=td {" ".join(match[1:])}
```"""


def _last_pr(trained: dict[str, Any]) -> str:
    return pr_text(Estimate.from_dict(trained["grades"][-1]["pr"])) if trained["grades"] else ""
