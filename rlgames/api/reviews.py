"""`review`: read every file once to see what there is, and then judge one match at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rlgames.api.job import CubePlay, Job, resumed_settings, start_job
from rlgames.api.results import Reviewed
from rlgames.api.review_folder import ReviewFolder
from rlgames.errors import InputError
from rlgames.evaluation.matches.participants import Participant
from rlgames.evaluation.positions.review import judge_turns, judged_match, player_totals
from rlgames.evaluation.settings import ReviewSettings
from rlgames.games import load_game
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.match_files import MatchFile, match_files, read_transcript
from rlgames.games.backgammon.formats.replay import replay
from rlgames.games.backgammon.formats.transcript import NotAMatch
from rlgames.games.records import PlayedMatch
from rlgames.games.stakes import Stakes
from rlgames.models.checkpoint import PERFECT
from rlgames.paths import user_path
from rlgames.reporting.review_pages import LeftOut
from rlgames.reporting.reviews import PAGE, RATES, show_in_brief, show_in_full, show_totals
from rlgames.reporting.terminal import Terminal
from rlgames.search.cube.match_equities import match_equities
from rlgames.text import one_line

_MOST_IN_FULL = 5  # with more matches than this, the terminal gets a line for each


class _Readable(NamedTuple):
    file: MatchFile
    turns: int
    same_as: str | None  # the file with the same match that counts in its place


@dataclass
class _Survey:
    """What the files hold, without their moves."""

    readable: list[_Readable] = field(default_factory=list)
    stakes: set[Stakes] = field(default_factory=set)  # at the start of each game
    left_out: LeftOut = field(default_factory=lambda: LeftOut({}, {}))


def review(settings: ReviewSettings, *, quiet: bool = False) -> Reviewed:
    """Judge people's matches. Files that cannot be read are listed in the result, and it is an error if none can."""
    return _review(settings, None, quiet)


def resume_review(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> Reviewed:
    """Go on with a review, and judge only the matches that are new or changed. `changes` may set `threads`."""
    folder = user_path(folder)
    return _review(resumed_settings(ReviewSettings, folder, changes)[1], folder, quiet)


def review_or_fail(settings: ReviewSettings) -> None:
    """The command: it reviews what it can, and then reports the other files as an error."""
    _require_none(review(settings).failures)


def resume_review_or_fail(folder: str | Path, changes: Mapping[str, Any] | None = None) -> None:
    _require_none(resume_review(folder, changes).failures)


def _require_none(failures: Mapping[str, str]) -> None:
    if failures:
        raise InputError("\n".join(one_line(f"{file}: {cause}") for file, cause in failures.items()))


def _review(settings: ReviewSettings, resumed: Path | None, quiet: bool) -> Reviewed:
    game = load_game(settings.game)
    if not isinstance(game, Backgammon):
        raise InputError(f"game: review reads matches of backgammon and its variants, and not of {game.name}")
    survey = _survey(settings, game, Terminal(quiet))
    title = f"Reviewing with {settings.player.label}"
    # `best` has its learnt cube whether or not there is money play, so that no new file changes the judge of the rest.
    stakes = survey.stakes if PERFECT in settings.player.checkpoints else {*survey.stakes, Stakes()}
    with start_job("review", settings, title, quiet, resumed, CubePlay.at(stakes)) as job:
        assert job.loaded.match_equities
        judge = Participant.of(settings.player, job.loaded)
        method = f"The judge is {judge.label}, with the network {judge.network} and {job.loaded.match_equities.name}."
        folder = ReviewFolder(job, settings.player.to_dict(), method, len(survey.readable), survey.left_out)
        if len(survey.readable) > 1:
            again = job.resume_command(settings)
            job.terminal.say(f"There are {len(survey.readable):,} matches. If it is stopped, go on with: {again}")
        to_do = [each for each in survey.readable if not (resumed and _was_done(each, folder, settings, game))]
        if resumed:
            job.terminal.say(f"Resumed with {len(folder.reviews):,} of them done.")
        try:
            _judge_all(to_do, job, folder, settings, game, is_brief=len(survey.readable) > _MOST_IN_FULL)
        finally:
            places = {each.file.name: place for place, each in enumerate(survey.readable)}
            folder.reviews.sort(key=lambda each: places[each.file])
            folder.save()
        if len(folder.reviews) > 1:
            show_totals(job.terminal, player_totals(folder.reviews))
        if passed_over := survey.left_out.passed_over:
            job.terminal.say(f"Files that hold no match were passed over: {len(passed_over):,}. {PAGE} lists them.")
        job.terminal.say(f"\n{method}\n{RATES}\nOpen {job.folder / PAGE} to see each mistake on its board.")
    return Reviewed(folder.reviews, survey.left_out.failures, folder=str(job.folder))


def _read(file: MatchFile, settings: ReviewSettings, game: Backgammon, same_as: str | None = None) -> PlayedMatch:
    match = replay(read_transcript(file, settings.max_megabytes), game, settings.jacoby)
    if same_as:
        match.notes.append(f"This is the same match as {same_as}, and only that file counts in the totals.")
    return match


def _survey(settings: ReviewSettings, game: Backgammon, terminal: Terminal) -> _Survey:
    """Read every file, and return what they hold. It is an error if none can be read."""
    files, table = match_files(settings.files), match_equities(settings.match_equities)
    survey, found = _Survey(), list[tuple[MatchFile, int, str]]()
    in_programs_format, as_text = dict[str, str](), dict[str, str]()  # the first file of each match
    with terminal.progress("Reading") as advance:
        for done, file in enumerate(files):
            advance(done / len(files))
            try:
                match = _read(file, settings, game)
                table.require_score(match.length)
            except InputError as error:
                is_aside = file.is_from_folder and isinstance(error, NotAMatch)
                (survey.left_out.passed_over if is_aside else survey.left_out.failures)[file.name] = str(error)
                continue
            (as_text if match.has_lines else in_programs_format).setdefault(match.identity, file.name)
            found.append((file, sum(len(each.turns) for each in match.games), match.identity))
            survey.stakes |= {each.stakes for each in match.games}
    counted = as_text | in_programs_format  # .sgf and .xg state the rules that a text file may leave to be guessed
    for file, turns, identity in found:
        survey.readable.append(_Readable(file, turns, None if counted[identity] == file.name else counted[identity]))
    if not survey.readable:
        _require_none(survey.left_out.failures)
        raise InputError(f"files: there is no match file (.mat, .txt, .sgf or .xg) in {', '.join(settings.files)}")
    return survey


def _was_done(readable: _Readable, folder: ReviewFolder, settings: ReviewSettings, game: Backgammon) -> bool:
    return folder.keep_earlier(readable.file.name, _read(readable.file, settings, game, readable.same_as))


def _judge_all(
    files: list[_Readable], job: Job, folder: ReviewFolder, settings: ReviewSettings, game: Backgammon, is_brief: bool
) -> None:
    total, done = sum(each.turns for each in files), 0
    with job.terminal.progress("Judging") as advance:
        for file, _, same_as in files:
            try:
                played = _read(file, settings, game, same_as)
            except InputError as error:
                folder.give_up(file.name, str(error))
                continue
            parts = []
            for part in judge_turns(job.loaded, settings.player, played, settings.seed, job.threads):
                parts.append(part)
                done += part.turns
                advance(done / max(total, 1))
            match = judged_match(played, parts, job.loaded)
            kept = folder.add(file.name, match, same_as)
            if is_brief:
                show_in_brief(job.terminal, kept)
            else:
                show_in_full(job.terminal, kept, match)
