"""`evaluate`: one match, played or exact."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames import upgrade
from rlgames.api.job import Job, resumed_settings, start_job
from rlgames.api.results import Evaluated
from rlgames.api.series import begin
from rlgames.errors import InputError, RunError
from rlgames.evaluation.matches.exact import exact_match
from rlgames.evaluation.matches.results import MatchResult
from rlgames.evaluation.series.journal import require_unchanged
from rlgames.evaluation.series.resumable import code_fingerprints, network_fingerprints
from rlgames.evaluation.series.single_match import SingleMatch
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.folders import JOURNAL, RESULT
from rlgames.games import load_game
from rlgames.games.backgammon import GAME as BACKGAMMON
from rlgames.paths import user_path
from rlgames.plain_data import from_plain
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
    title = f"{settings.player.label} against {settings.opponent.label}"
    with start_job("evaluate", settings, title, quiet, resumed) as job:
        if not (job.folder / RESULT).exists():
            return _exact_match(job, settings) if settings.exact else _played_match(job, settings)
        result, stored = _stored_result(job, settings)
        if upgrade.has_outdated_intervals(stored, job.loaded.game):
            job.terminal.say("An earlier release stored this result. Its intervals are worked out again, and saved.")
            return _played_match(job, settings, stored)
        job.terminal.say("The match has finished. This is its stored result.")
        show_match(job.terminal, result, result.test, settings, job.loaded)
        if export := stored["export_diverted_to"] or settings.export:
            job.terminal.say(f"Its games were written to {export}.")
        return result


def _played_match(job: Job, settings: EvaluateSettings, stored: Mapping[str, Any] | None = None) -> Evaluated:
    """Play what is left. A match that has a `stored` result keeps its export, and ends where it ended."""
    begin(job, match := SingleMatch(settings, job.loaded, job.folder))
    if stored is None or not match.journal.entries:
        progress = job.terminal.progress("Playing", match.share_saved)
        with progress as advance, closing(match.play(job.map_chunks)) as forecasts:
            for forecast in forecasts:
                advance(forecast.share_of_games)
    (result, verdict), exported, diverted_to = match.result(), None, stored and stored["export_diverted_to"]
    if settings.export is not None and stored is None:
        job.terminal.say(f"Writing the games to {settings.export}.")
        exported = export_games(settings, job.folder, match.journal.read())
        diverted_to = exported.problem and str(exported.path)
    is_narrow_enough = settings.half_width and result.strength.margin <= settings.half_width
    rules = {"test": verdict and asdict(verdict), "is_narrow_enough": is_narrow_enough}
    _save(job, settings, result, {"wall_seconds": match.wall_seconds, "export_diverted_to": diverted_to, **rules})
    show_match(job.terminal, result, verdict, settings, job.loaded)
    if exported:
        show_export(job.terminal, exported.path, result, settings)
        if problem := exported.problem:
            raise RunError(f"export: {problem}. The games are in {exported.path}, and the result in {job.folder}.")
    return Evaluated(**vars(result), folder=str(job.folder), test=verdict)


def _exact_match(job: Job, settings: EvaluateSettings) -> Evaluated:
    players = (settings.player, settings.opponent)
    with job.terminal.progress("Computing") as advance:
        result = exact_match(job.loaded, players, job.threads, advance, settings.stakes)
    _save(job, settings, result, {"exact": True, "code": code_fingerprints(job.loaded)})
    show_match(job.terminal, result, None, settings, job.loaded)
    return Evaluated(**vars(result), folder=str(job.folder))


def _save(job: Job, settings: EvaluateSettings, result: MatchResult, more: Mapping[str, Any]) -> None:
    job.save({"player": settings.player.to_dict(), "opponent": settings.opponent.to_dict(), **more, **asdict(result)})


def _stored_result(job: Job, settings: EvaluateSettings) -> tuple[Evaluated, dict[str, Any]]:
    """A finished match's result, and all of its result.json. It must be that of these networks and this code."""
    if (job.folder / JOURNAL).exists():
        SingleMatch(settings, job.loaded, job.folder)  # which checks the journal
    try:
        stored = upgrade.match_result(job.folder)
        result = from_plain(Evaluated, stored | {"folder": str(job.folder)})
        networks = network_fingerprints(stored["checkpoints"])
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise InputError(f"resume: {job.folder / RESULT} is damaged. Delete it to go on.") from None
    require_unchanged(networks, network_fingerprints(job.loaded.sources))
    if code := stored.get("code"):  # an exact match has no journal
        require_unchanged(code, {key: value for key, value in code_fingerprints(job.loaded).items() if key in code})
    return result, stored
