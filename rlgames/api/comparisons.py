"""`compare`: several players against one opponent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlgames.api.job import Job, resumed_settings, start_job
from rlgames.api.results import Compared
from rlgames.api.series import begin, play_rows
from rlgames.evaluation.series.comparison import Comparison, widest_margin
from rlgames.evaluation.series.pilot import cpu_seconds_a_game
from rlgames.evaluation.settings import CompareSettings
from rlgames.paths import user_path
from rlgames.reporting.comparisons import ComparisonReport
from rlgames.reporting.terminal import duration

_PILOTED_ROWS, _PILOTED_GAMES = 4, 6  # from which a grid's cost is estimated before it starts
_QUOTED_GAMES = 1000


def compare(settings: CompareSettings, *, quiet: bool = False) -> Compared:
    """Play several players against one opponent, and measure the differences between them."""
    return _compare(settings, None, quiet)


def resume_comparison(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> Compared:
    """Go on with a comparison. `changes` may set `threads`, `cluster` and `trust`."""
    folder = user_path(folder)
    return _compare(resumed_settings(CompareSettings, folder, changes)[1], folder, quiet)


def _compare(settings: CompareSettings, resumed: Path | None, quiet: bool) -> Compared:
    title = f"{len(settings.rows())} players against {settings.opponent.label}"
    with start_job("compare", settings, title, quiet, resumed) as job:
        comparison = Comparison(settings, job.loaded, job.folder)
        begin(job, comparison)
        is_grid = settings.players is None
        is_large = is_grid and len(settings.rows()) >= _PILOTED_ROWS and settings.games >= _PILOTED_GAMES
        if is_large and not resumed and not settings.cube:
            _say_cost(job, settings)
        play_rows(job, comparison, "Comparing")
        result = comparison.result()
        report = ComparisonReport(result, settings, job.loaded)
        report.write(job.folder)
        job.save(
            {
                "opponent": settings.opponent.to_dict(),
                "cpu_seconds": sum(row.result.cpu_seconds.player for row in result.rows),
                "wall_seconds": comparison.wall_seconds,
                "stand_ins": [player.to_dict() for player in settings.stand_ins(job.loaded.game) or ()],
                "rows": result.row_records(),
                "differences": [difference.to_dict() for difference in result.differences],
                "baseline": settings.baseline_row,
                "correction": settings.correction,
                "against_baseline": [difference.to_dict() for difference in result.against_baseline],
                "is_narrow_enough": settings.half_width and widest_margin(result) <= settings.half_width,
            }
        )
        report.show(job.terminal)
    return Compared(**vars(result), folder=str(job.folder), opponent=settings.opponent.label, is_grid=is_grid)


def _say_cost(job: Job, settings: CompareSettings) -> None:
    played, sampled = cpu_seconds_a_game(settings, job.loaded, job.local_threads)
    games = min(settings.games, _QUOTED_GAMES) if settings.half_width else settings.games
    in_step = games / settings.games if settings.decision_games is None else 1
    seconds = games * played + bool(settings.stand_ins(job.loaded.game)) * in_step * settings.sampled_games * sampled
    job.terminal.say(
        f"Estimated cost of {games:,} games a row, from a few decisions and without the opponent's time: "
        f"{duration(seconds)} of CPU time, or {duration(seconds / max(job.threads, 1))} on these threads."
    )
