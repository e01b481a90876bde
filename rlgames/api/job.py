"""The frame that commands share."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from rlgames.errors import InputError
from rlgames.evaluation.settings import JudgingSettings
from rlgames.folders import CONFIG, RESULT, new_run, read_config, resumed_run, write_json
from rlgames.parallel import thread_count
from rlgames.players.arena import Arena
from rlgames.reporting.terminal import Terminal
from rlgames.settings import RunSettings, merged

Schema = TypeVar("Schema", bound=RunSettings)


@dataclass(frozen=True)
class Job:
    arena: Arena
    folder: Path
    terminal: Terminal
    threads: int
    started: float = field(default_factory=time.perf_counter)

    def save(self, result: Mapping[str, Any]) -> None:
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


@contextmanager
def start_job(
    command: str, settings: JudgingSettings, title: str, quiet: bool, resumed: Path | None = None
) -> Iterator[Job]:
    """Load the players, and only then take a folder, so that a mistake leaves nothing behind."""
    arena = Arena.prepare(settings.game, settings.cast(), settings.device, settings.evaluator)
    with resumed_run(resumed) if resumed else new_run(command, settings.out, settings.to_dict()) as folder:
        job = Job(arena, folder, Terminal(quiet), thread_count(settings.threads))
        evaluator = f" Evaluator: {arena.backend.evaluator}." if arena.evaluators else ""
        job.terminal.say(f"{title}. Device: {arena.backend.device}.{evaluator} Threads: {job.threads}.")
        yield job
        job.terminal.say(f"Saved in {folder}")


def stored_settings(schema: type[Schema], folder: Path, changes: Mapping[str, Any] | None) -> tuple[Schema, Schema]:
    """A run's settings as its folder has them, and with the changes."""
    config = read_config(folder)
    try:
        stored = schema.from_dict(config)
    except InputError as error:
        raise InputError(f"resume: {folder / CONFIG} is no config of this command: {error}") from None
    settings = schema.from_dict(merged(config, changes or {}))
    if settings.out != stored.out and Path(settings.out or folder).expanduser().resolve() != folder.resolve():
        raise InputError(f"out: a resumed run stays in its own folder, {folder}")
    return stored, settings
