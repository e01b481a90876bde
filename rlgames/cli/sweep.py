"""The folders of a sweep's jobs."""

import re
import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from rlgames.folders import CONFIG, RESULT

_MAX_NAME = 120


@dataclass(frozen=True)
class Sweep:
    """It is pickled with each job, so a job that Slurm requeues has the same `token` as before."""

    swept: list[str]  # the keys with several values
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def job_name(self, number: int, overrides: list[str]) -> str:
        words = [word.lstrip("+") for word in overrides if word.lstrip("+").partition("=")[0] in self.swept]
        name = "_".join([f"{number:02d}", *words]).replace("'", "")
        return re.sub(r"[^\w.=+-]+", "-", name)[:_MAX_NAME].strip("-")

    def was_started(self, folder: Path) -> bool:
        """Whether this very job has worked in its folder before. If the folder is free, it is marked as this job's."""
        mark = folder.with_name(".jobs") / f"{self.token}-{folder.name}"
        if not folder.exists():
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        return mark.exists() and (folder / CONFIG).exists()


def is_finished_or_cleared(folder: Path) -> bool:
    """For a job that cannot resume: true if its result is there, and otherwise make room to start again."""
    if not (folder / RESULT).exists():
        shutil.rmtree(folder)
    return folder.exists()
