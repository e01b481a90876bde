"""`tournament`: all pairings of some players, and their ratings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlgames.api.job import resumed_settings, start_job
from rlgames.api.results import Rated
from rlgames.api.series import begin, play_rows
from rlgames.evaluation.series.tournament import Tournament, with_checkpoints_listed
from rlgames.evaluation.settings import TournamentSettings
from rlgames.paths import user_path
from rlgames.reporting.tournaments import report_tournament


def tournament(settings: TournamentSettings, *, quiet: bool = False) -> Rated:
    """Play all pairings of some players on the same dice, and rate them."""
    return _tournament(with_checkpoints_listed(settings), None, quiet)


def resume_tournament(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> Rated:
    """Go on with a tournament. `changes` may set `threads`, `cluster`, `trust` and `anchor`."""
    folder = user_path(folder)
    return _tournament(resumed_settings(TournamentSettings, folder, changes)[1], folder, quiet)


def _tournament(settings: TournamentSettings, resumed: Path | None, quiet: bool) -> Rated:
    with start_job("tournament", settings, f"A tournament of {len(settings.entrants())}", quiet, resumed) as job:
        pairings = Tournament(settings, job.loaded, job.folder)
        begin(job, pairings)
        play_rows(job, pairings, "Playing")
        result = pairings.result()
        report_tournament(job.terminal, job.folder, result, settings, job.loaded)  # result.json marks it as finished
        seconds = (pair.result.cpu_seconds for pair in result.pairs)
        job.save(
            {
                "cpu_seconds": sum(each.player + each.opponent for each in seconds),
                "wall_seconds": pairings.wall_seconds,
                "anchor": settings.anchor,
                "ratings": [rating.to_dict() for rating in result.ratings],
                "pairs": [pair.to_dict() for pair in result.pairs],
            }
        )
    return Rated(**vars(result), folder=str(job.folder))
