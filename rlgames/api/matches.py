import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from rlgames.api.job import Job, start_job, stored_settings
from rlgames.errors import InputError, RunError
from rlgames.evaluation.comparison import Comparison
from rlgames.evaluation.differences import CompareResult
from rlgames.evaluation.journal import require_unchanged
from rlgames.evaluation.match import Match
from rlgames.evaluation.series import JOURNAL, Series, network_fingerprints
from rlgames.evaluation.settings import CompareSettings, EvaluateSettings, MatchSettings
from rlgames.evaluation.summary import MatchResult, summarise
from rlgames.evaluation.work import Work
from rlgames.folders import RESULT, read_config, record_start
from rlgames.games import load_game
from rlgames.games.backgammon import GAME as BACKGAMMON
from rlgames.paths import user_path
from rlgames.players import Gnubg
from rlgames.players.player import PLAYERS
from rlgames.reporting.comparisons import ComparisonReport
from rlgames.reporting.export import export_games, require_new_file
from rlgames.reporting.matches import show_export, show_match
from rlgames.reporting.terminal import duration, resume_command
from rlgames.settings import flatten

Schema = TypeVar("Schema", bound=MatchSettings)

_ROW = "player"  # in the journal of a single match


def evaluate(settings: EvaluateSettings, *, quiet: bool = False) -> MatchResult:
    """Play a match, in pairs of games with the same dice and swapped seats."""
    if settings.export is not None:
        if load_game(settings.game) is not BACKGAMMON:
            raise InputError(f"export: writes only backgammon games, and the game is {settings.game}")
        require_new_file(settings.export, settings.out)
    return _evaluate(settings, None, quiet)


def resume_match(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> MatchResult:
    """Go on with a match. `changes` may set `threads`, `cluster` and `trust`, and rename an `export` still to come."""
    folder = user_path(folder)
    stored, settings = _resumed_settings(EvaluateSettings, folder, changes)
    if settings.export is not None and settings.export != stored.export:
        if (folder / RESULT).exists():
            raise InputError("export: the match has finished. Resume it without this key to see where its games are.")
        require_new_file(settings.export, folder)
    return _evaluate(settings, folder, quiet)


def _evaluate(settings: EvaluateSettings, resumed: Path | None, quiet: bool) -> MatchResult:
    player, opponent = settings.player, settings.opponent
    with start_job("evaluate", settings, f"{player.label} against {opponent.label}", quiet, resumed) as job:
        if (job.folder / RESULT).exists():
            return _finished_match(job, settings)
        series = _series_of(job, settings)
        _begin(job, "evaluate", settings, series, resumed)
        with job.terminal.progress("Playing", series.share_saved) as advance:
            for forecast in series.record(job.map_chunks(series.work, series.chunks_left())):
                advance(forecast.share_of_games)
        result, exported = summarise(series.scores(_ROW), job.arena.game), None
        if settings.export is not None:
            job.terminal.say(f"Writing the games to {settings.export}.")
            exported = export_games(settings.export, job.folder, (player.label, opponent.label), series.journal.read())
        job.save(
            {
                "wall_seconds": series.wall_seconds,
                "player": player.to_dict(),
                "opponent": opponent.to_dict(),
                "export_diverted_to": str(exported.path) if exported and exported.problem else None,
                **asdict(result),
            }
        )
        show_match(job.terminal, result, settings, job.arena)
        if exported:
            show_export(job.terminal, exported.path, result)
            if exported.problem:
                raise RunError(
                    f"export: {exported.problem}. The games are in {exported.path}, and the result in {job.folder}."
                )
    return result


def _series_of(job: Job, settings: EvaluateSettings) -> Series:
    players, record = (settings.player, settings.opponent), settings.export is not None
    match = Match(job.arena, *players, settings.seed, "evaluate", settings.luck_judge, record, settings.random_turns)
    return Series(Work({_ROW: match}), settings, job.arena, job.folder)


def _finished_match(job: Job, settings: EvaluateSettings) -> MatchResult:
    """The stored result, if it is that of these networks and this code. No game is played."""
    if (job.folder / JOURNAL).exists():  # the first release kept none
        _series_of(job, settings)
    path = job.folder / RESULT
    try:
        stored = json.loads(path.read_bytes())
        result, networks = MatchResult.from_dict(stored), network_fingerprints(stored["checkpoints"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"resume: {path} is damaged. Delete it to go on.") from None
    require_unchanged(networks, network_fingerprints(job.arena.sources))
    job.terminal.say("The match has finished. This is its stored result.")
    show_match(job.terminal, result, settings, job.arena)
    if export := stored.get("export_diverted_to") or settings.export:
        job.terminal.say(f"Its games were written to {export}.")
    return result


def compare(settings: CompareSettings, *, quiet: bool = False) -> CompareResult:
    """Play several players against one opponent, and measure the differences between them."""
    return _compare(settings, None, quiet)


def resume_comparison(
    folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False
) -> CompareResult:
    """Go on with a comparison. `changes` may set `threads`, `cluster` and `trust`."""
    folder = user_path(folder)
    return _compare(_resumed_settings(CompareSettings, folder, changes)[1], folder, quiet)


def _compare(settings: CompareSettings, resumed: Path | None, quiet: bool) -> CompareResult:
    title = f"{len(settings.rows())} players against {settings.opponent.label}"
    with start_job("compare", settings, title, quiet, resumed) as job:
        comparison = Comparison(settings, job.arena, job.folder)
        series = comparison.series
        _begin(job, "compare", settings, series, resumed)
        with job.terminal.progress("Comparing") as advance:
            announced = False
            for _, share, cpu_left in series.record(job.map_chunks(series.work, series.chunks_left())):
                seconds_left = None if cpu_left is None else cpu_left / max(job.threads, 1)
                if seconds_left is not None and not announced:
                    job.terminal.say(f"Estimated time left: {duration(seconds_left)}")
                    announced = True
                advance(share, seconds_left=seconds_left)
        result = comparison.result()
        report = ComparisonReport(result, settings, job.arena)
        report.write(job.folder)
        job.save(
            {
                "opponent": settings.opponent.to_dict(),
                "cpu_seconds": sum(row.result.cpu_seconds.player for row in result.rows),
                "wall_seconds": series.wall_seconds,
                "stand_ins": [player.to_dict() for player in settings.stand_ins(job.arena.game) or ()],
                "rows": [row.to_dict() for row in result.rows],
                "differences": [difference.to_dict() for difference in result.differences],
            }
        )
        report.show(job.terminal)
    return result


def _resumed_settings(schema: type[Schema], folder: Path, changes: Mapping[str, Any] | None) -> tuple[Schema, Schema]:
    """As `stored_settings`, but a change that could alter a game is refused."""
    config = flatten(read_config(folder))
    # Another kind of player is refused first, since the stored player's keys would be blamed for not fitting it.
    kinds = {key: name for key, name in flatten(changes or {}).items() if key.endswith(".name") and key in config}
    require_unchanged(config, config | {key: name for key, name in kinds.items() if str(name) in PLAYERS})
    stored, settings = stored_settings(schema, folder, changes)
    require_unchanged(stored.fixed(), settings.fixed())
    return stored, settings


def _begin(job: Job, command: str, settings: MatchSettings, series: Series, resumed: Path | None) -> None:
    """Say where the work stands, and how to go on with it."""
    if resumed and not (job.folder / RESULT).exists():
        record_start(job.folder, settings.to_dict())
        job.terminal.say(f"Resumed with {series.share_saved:.0%} of the games saved.")
    if series.journal.unchecked:
        job.terminal.say(
            f"{series.journal.path} was begun without checksums, so {series.journal.unchecked:,} of its chunks "
            "could be checked only for their order and form."
        )
    again = resume_command(command, job.folder, [*settings.trust, settings.game, *job.arena.code], settings.cluster)
    programs = [  # like own code, these run only if they are named again
        shlex.quote(f"++{key}={value}")
        for key, value in flatten(settings.to_dict()).items()
        if key.endswith(".program") and ".options." not in key and value != Gnubg.program
    ]
    job.terminal.say(f"If it is stopped, go on with: {' '.join([again, *programs])}")
