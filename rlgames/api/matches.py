import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames.api.job import start_job, stored_settings
from rlgames.errors import InputError
from rlgames.evaluation.comparison import Comparison
from rlgames.evaluation.differences import CompareResult
from rlgames.evaluation.match import Match, Scores
from rlgames.evaluation.settings import CompareSettings, EvaluateSettings
from rlgames.evaluation.summary import MatchResult, join, summarise
from rlgames.folders import write_atomically
from rlgames.games.backgammon.jellyfish import Record, session_text
from rlgames.paths import user_path
from rlgames.reporting.comparisons import report_comparison
from rlgames.reporting.matches import show_match
from rlgames.reporting.terminal import duration, resume_command


def evaluate(settings: EvaluateSettings, *, quiet: bool = False) -> MatchResult:
    """Play a match, in pairs of games with the same dice and swapped seats."""
    player, opponent = settings.player, settings.opponent
    export = None if settings.export is None else _new_file(settings.export, settings.out)
    with start_job("evaluate", settings, f"{player.label} against {opponent.label}", quiet) as job:
        judge = settings.judge if settings.luck else None
        match = Match(job.arena, player, opponent, settings.seed, judge=judge, record=bool(export))
        played = job.map_chunks(match.play_pairs, match.chunks(settings.games))
        chunks = job.terminal.track("Playing", played, settings.games, lambda chunk: chunk.points.size)
        result = summarise(join(chunks), job.arena.game.max_points)
        job.save({"player": player.to_dict(), "opponent": opponent.to_dict(), **asdict(result)})
        show_match(job.terminal, result, has_gammons=job.arena.game.max_points > 1)
        if export:
            write_atomically(export, session_text((player.label, opponent.label), _records(chunks)))
            job.terminal.say(f"The games are in {export}. In GNU Backgammon, `set jacoby off` before importing them.")
    return result


def _new_file(name: str, out: str | None) -> Path:
    path = user_path(name)
    if path.exists():
        raise InputError(f"export: {name} exists, and a run never overwrites a file. Name a new one.")
    is_in_out = out is not None and path.parent.resolve() == user_path(out).resolve()
    if not is_in_out and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"export: {path.parent} is not a folder that can be written in")
    return path


def _records(chunks: Iterable[Scores]) -> Iterator[Record]:
    for chunk in chunks:
        for number, (turns, points) in enumerate(zip(chunk.turns or (), chunk.points.ravel().tolist(), strict=True)):
            yield Record(number % 2, turns, points)


def compare(settings: CompareSettings, *, quiet: bool = False) -> CompareResult:
    """Play several players against one opponent, and measure the differences between them."""
    return _compare(settings, None, quiet)


def resume_comparison(
    folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False
) -> CompareResult:
    """Go on with a comparison. `changes` may set `threads`, `cluster` and `trust`."""
    folder = user_path(folder)
    return _compare(stored_settings(CompareSettings, folder, changes)[1], folder, quiet)


def _compare(settings: CompareSettings, resumed: Path | None, quiet: bool) -> CompareResult:
    title = f"{len(settings.rows())} players against {settings.opponent.label}"
    with start_job("compare", settings, title, quiet, resumed) as job:
        comparison = Comparison(settings, job.arena, job.folder)
        again = resume_command("compare", job.folder, [*settings.trust, *job.arena.code], settings.cluster)
        job.terminal.say(f"If it is stopped, go on with: {again}")
        with job.terminal.progress("Comparing") as advance:
            announced = False
            for share, cpu_left in comparison.record(job.map_chunks(comparison.work, comparison.chunks_left())):
                seconds_left = None if cpu_left is None else cpu_left / max(job.threads, 1)
                if seconds_left is not None and not announced:
                    job.terminal.say(f"Estimated time left: {duration(seconds_left)}")
                    announced = True
                advance(share, seconds_left=seconds_left)
        result, stand_ins = comparison.result(), settings.stand_ins() or ()
        job.save(
            {
                "opponent": settings.opponent.to_dict(),
                "cpu_seconds": sum(row.result.cpu_seconds.player for row in result.rows),
                "wall_seconds": comparison.wall_seconds,
                "stand_ins": [player.to_dict() for player in stand_ins],
                "rows": [row.to_dict() for row in result.rows],
                "differences": [difference.to_dict() for difference in result.differences],
            }
        )
        report_comparison(job.terminal, job.folder, result, settings.opponent.label, stand_ins)
    return result
