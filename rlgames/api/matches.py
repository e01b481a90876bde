from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames.api.job import Job, start_job
from rlgames.api.results import Evaluated
from rlgames.api.series import begin, resumed_settings
from rlgames.errors import InputError, RunError
from rlgames.evaluation.matches.exact import exact_match
from rlgames.evaluation.matches.results import MatchResult
from rlgames.evaluation.series.journal import require_unchanged
from rlgames.evaluation.series.resumable import (
    JOURNAL,
    Series,
    code_fingerprints,
    network_fingerprints,
    starting_stakes,
)
from rlgames.evaluation.series.single_match import SingleMatch
from rlgames.evaluation.series.stopping import Verdict
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.folders import RESULT, read_result
from rlgames.games import load_game
from rlgames.games.backgammon import GAME as BACKGAMMON
from rlgames.paths import user_path
from rlgames.reporting.export import export_games, require_new_files
from rlgames.reporting.matches import show_export, show_match


def evaluate(settings: EvaluateSettings, *, quiet: bool = False) -> Evaluated:
    """Play a match, in pairs of games with the same dice and swapped seats."""
    if settings.export is not None:
        if load_game(settings.game) is not BACKGAMMON:
            raise InputError(f"export: writes only backgammon games, and the game is {settings.game}")
        require_new_files(settings, settings.out)
    return _evaluate(settings, None, quiet)


def resume_match(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> Evaluated:
    """Go on with a match. `changes` may set `threads`, `cluster` and `trust`, and rename an `export` still to come."""
    folder = user_path(folder)
    stored, settings = resumed_settings(EvaluateSettings, folder, changes)
    if settings.export is not None and settings.export != stored.export:
        if (folder / RESULT).exists():
            raise InputError("export: the match has finished. Resume it without this key to see where its games are.")
        require_new_files(settings, folder)
    return _evaluate(settings, folder, quiet)


def _evaluate(settings: EvaluateSettings, resumed: Path | None, quiet: bool) -> Evaluated:
    player, opponent = settings.player, settings.opponent
    with start_job("evaluate", settings, f"{player.label} against {opponent.label}", quiet, resumed) as job:
        was_finished = (job.folder / RESULT).exists()
        if was_finished and (stored := _finished_match(job, settings)):
            return stored
        if settings.exact:
            return _exact_match(job, settings)
        match = SingleMatch(settings, job.loaded, job.folder)
        begin(job, "evaluate", settings, series := match.series, resumed)
        if not (was_finished and series.journal.entries):
            _play(job, series)
        (result, verdict), exported = match.result(), None
        earlier_export = read_result(job.folder).get("export_diverted_to") if was_finished else None
        if settings.export is not None and not was_finished:
            job.terminal.say(f"Writing the games to {settings.export}.")
            exported = export_games(settings, job.folder, series.journal.read())
        job.save(
            {
                "wall_seconds": series.wall_seconds,
                "player": player.to_dict(),
                "opponent": opponent.to_dict(),
                "export_diverted_to": str(exported.path) if exported and exported.problem else earlier_export,
                "test": verdict and asdict(verdict),
                "is_narrow_enough": settings.half_width and result.strength.margin <= settings.half_width,
                **asdict(result),
            }
        )
        show_match(job.terminal, result, verdict, settings, job.loaded)
        if exported:
            show_export(job.terminal, exported.path, result, settings)
            if exported.problem:
                raise RunError(
                    f"export: {exported.problem}. The games are in {exported.path}, and the result in {job.folder}."
                )
    return Evaluated(**vars(result), folder=str(job.folder), test=verdict)


def _play(job: Job, series: Series) -> None:
    with (
        job.terminal.progress("Playing", series.share_saved) as advance,
        closing(job.map_chunks(series.work, series.chunks_left())) as entries,
    ):
        for forecast in series.record(entries):
            advance(forecast.share_of_games)


def _exact_match(job: Job, settings: EvaluateSettings) -> Evaluated:
    with job.terminal.progress("Computing") as advance:
        result = exact_match(
            job.loaded, (settings.player, settings.opponent), job.threads, advance, starting_stakes(settings)
        )
    players = {"player": settings.player.to_dict(), "opponent": settings.opponent.to_dict()}
    job.save({**players, "exact": True, "code": code_fingerprints(job.loaded), **asdict(result)})
    show_match(job.terminal, result, None, settings, job.loaded)
    return Evaluated(**vars(result), folder=str(job.folder))


def _finished_match(job: Job, settings: EvaluateSettings) -> Evaluated | None:
    """The stored result, which must be that of these networks and this code. None if its intervals are outdated."""
    if (job.folder / JOURNAL).exists():  # the first release kept none
        SingleMatch(settings, job.loaded, job.folder)
    path = job.folder / RESULT
    try:
        stored: dict[str, Any] = {"random_turns": settings.random_turns or 0} | read_result(job.folder)
        result, networks = MatchResult.from_dict(stored), network_fingerprints(stored["checkpoints"])
        verdict = Verdict(**stored["test"]) if stored.get("test") else None
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise InputError(f"resume: {path} is damaged. Delete it to go on.") from None
    require_unchanged(networks, network_fingerprints(job.loaded.sources))
    if code := stored.get("code"):  # an exact match has no journal
        require_unchanged(code, {key: value for key, value in code_fingerprints(job.loaded).items() if key in code})
    is_money_play = settings.cube and not settings.match_length
    if "different_games" not in stored and not settings.exact and (is_money_play or not job.loaded.game.has_dice):
        job.terminal.say("An earlier release stored this result. Its intervals are worked out again, and saved.")
        return None
    job.terminal.say("The match has finished. This is its stored result.")
    show_match(job.terminal, result, verdict, settings, job.loaded)
    if export := stored.get("export_diverted_to") or settings.export:
        job.terminal.say(f"Its games were written to {export}.")
    return Evaluated(**vars(result), folder=str(job.folder), test=verdict)
