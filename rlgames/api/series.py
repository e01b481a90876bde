"""`compare` and `tournament`, and what they share with `evaluate`: saying how to resume a series of games."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from rlgames.api.job import Job, resumed_settings, start_job
from rlgames.api.results import Compared, Rated
from rlgames.evaluation.series.comparison import Comparison, cpu_seconds_a_game, widest_margin
from rlgames.evaluation.series.resumable import Series
from rlgames.evaluation.series.tournament import Tournament, with_checkpoints_listed
from rlgames.evaluation.settings import CompareSettings, TournamentSettings
from rlgames.folders import RESULT, record_start
from rlgames.paths import user_path
from rlgames.players import Gnubg
from rlgames.reporting.comparisons import ComparisonReport
from rlgames.reporting.terminal import duration, shell_words
from rlgames.reporting.tournaments import report_tournament
from rlgames.settings import flatten

_PILOTED_ROWS, _PILOTED_GAMES = 4, 6  # from which a grid's cost is estimated before it starts
_QUOTED_GAMES = 1000


def begin(job: Job, series: Series) -> None:
    """Say where the work stands, and how to go on with it."""
    settings, say = series.settings, job.terminal.say
    if job.is_resumed and not (job.folder / RESULT).exists():
        record_start(job.folder, settings.to_dict())
        say(f"Resumed with {series.share_saved:.0%} of the games saved.")
        if job.earlier_device:
            say(f"They were played on {job.earlier_device}, which is not here. CPU times will mix the two.")
    if unchecked := series.journal.unchecked:
        say(
            f"{series.journal.path} was begun without checksums, so {unchecked:,} of its chunks "
            "could be checked only for their order and form."
        )
    again = job.resume_command(settings, settings.cluster)
    programs = [  # like own code, these run only if they are named again
        shell_words([f"++{key}={value}"])
        for key, value in flatten(settings.to_dict()).items()
        if key.endswith(".program") and ".options." not in key and value != Gnubg.program
    ]
    say(f"If it is stopped, go on with: {' '.join([again, *programs])}")
    if series.chunks_to_replay:
        say("Its saved games do not say which of them are repeats, and are played again to tell.")
        series.tell_repeats(job.map_chunks)


def _play_rows(job: Job, series: Series, title: str) -> None:
    """Play what is left, with a progress bar. Rows differ in speed, so the time left is known once each has played."""
    with job.terminal.progress(title) as advance, closing(series.play(job.map_chunks)) as forecasts:
        announced = False
        for _, share, cpu_left in forecasts:
            seconds_left = None if cpu_left is None else cpu_left / max(job.threads, 1)
            if seconds_left is not None and not announced:
                job.terminal.say(f"Estimated time left: {duration(seconds_left)}")
                announced = True
            advance(share, seconds_left=seconds_left)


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
        _play_rows(job, comparison, "Comparing")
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
        _play_rows(job, pairings, "Playing")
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
