"""The frame that the commands which judge players share."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlgames.folders import RESULT, new_run, write_json
from rlgames.parallel import thread_count
from rlgames.players.arena import Arena
from rlgames.reporting.terminal import Terminal
from rlgames.settings import RunSettings


@dataclass(frozen=True)
class Job:
    arena: Arena
    folder: Path
    terminal: Terminal
    threads: int
    started: float = field(default_factory=time.perf_counter)

    def finish(self, result: Mapping[str, Any]) -> None:
        """Write result.json, with where and how the work ran."""
        context = {
            "game": self.arena.game.name,
            "wall_seconds": time.perf_counter() - self.started,
            "device": self.arena.backend.device,
            "evaluator": self.arena.backend.evaluator if self.arena.evaluators else None,
            "threads": self.threads,
            "checkpoints": dict(self.arena.sources),
        }
        write_json(self.folder / RESULT, {**context, **result})
        self.terminal.say(f"Saved in {self.folder / RESULT}")


@contextmanager
def start_job(command: str, settings: RunSettings, arena: Arena, title: str, quiet: bool) -> Iterator[Job]:
    with new_run(command, settings.out, settings.to_dict()) as folder:
        job = Job(arena, folder, Terminal(quiet), thread_count(settings.threads))
        evaluator = f" Evaluator: {arena.backend.evaluator}." if arena.evaluators else ""
        job.terminal.say(f"{title}. Device: {arena.backend.device}.{evaluator} Threads: {job.threads}.")
        yield job
