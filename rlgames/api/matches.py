from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames.api.job import start_job, stored_settings
from rlgames.evaluation.comparison import Comparison
from rlgames.evaluation.differences import CompareResult
from rlgames.evaluation.match import Match
from rlgames.evaluation.settings import CompareSettings, EvaluateSettings
from rlgames.evaluation.summary import MatchResult, join, summarise
from rlgames.reporting.comparisons import report_comparison
from rlgames.reporting.matches import show_match
from rlgames.reporting.terminal import duration, resume_command


def evaluate(settings: EvaluateSettings, *, quiet: bool = False) -> MatchResult:
    """Play a match, in pairs of games with the same dice and swapped seats."""
    player, opponent = settings.player, settings.opponent
    with start_job("evaluate", settings, f"{player.label} against {opponent.label}", quiet) as job:
        match = Match(job.arena, player, opponent, settings.seed, judge=settings.judge if settings.luck else None)
        chunks = match.play(settings.games, job.threads)
        scores = join(job.terminal.track("Playing", chunks, settings.games, lambda chunk: chunk.points.size))
        result = summarise(scores, job.arena.game.max_points)
        job.save({"player": player.to_dict(), "opponent": opponent.to_dict(), **asdict(result)})
        show_match(job.terminal, result, has_gammons=job.arena.game.max_points > 1)
    return result


def compare(settings: CompareSettings, *, quiet: bool = False) -> CompareResult:
    """Play several players against one opponent, and measure the differences between them."""
    return _compare(settings, None, quiet)


def resume_comparison(
    folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False
) -> CompareResult:
    """Go on with a comparison. `changes` may set `threads`."""
    folder = Path(folder).expanduser()
    return _compare(stored_settings(CompareSettings, folder, changes)[1], folder, quiet)


def _compare(settings: CompareSettings, resumed: Path | None, quiet: bool) -> CompareResult:
    title = f"{len(settings.rows())} players against {settings.opponent.label}"
    with start_job("compare", settings, title, quiet, resumed) as job:
        comparison = Comparison(settings, job.arena, job.folder)
        job.terminal.say(f"If it is stopped, go on with: {resume_command('compare', job.folder)}")
        with job.terminal.progress("Comparing") as advance:
            announced = False
            for share, seconds_left in comparison.run(job.threads):
                if seconds_left is not None and not announced:
                    job.terminal.say(f"Estimated time left: {duration(seconds_left)}")
                    announced = True
                advance(share, seconds_left=seconds_left)
        result = comparison.result()
        job.save(
            {
                "opponent": settings.opponent.to_dict(),
                "cpu_seconds": sum(row.result.cpu_seconds.player for row in result.rows),
                "rows": [row.to_dict() for row in result.rows],
                "differences": [difference.to_dict() for difference in result.differences],
            }
        )
        report_comparison(job.terminal, job.folder, result, settings.opponent.label)
    return result
