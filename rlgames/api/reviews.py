"""`review`: read every file once to see what there is, and then judge one match at a time."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from rlgames.api.job import CubePlay, Job, resumed_settings, start_job
from rlgames.api.results import Reviewed
from rlgames.errors import InputError
from rlgames.evaluation.matches.participants import Participant
from rlgames.evaluation.positions.review import JudgedMatch, MatchReview, judge_turns, judged_match, player_totals
from rlgames.evaluation.positions.settings import ReviewSettings
from rlgames.folders import require_no_links, safe_name, write_atomically, write_json
from rlgames.games import load_game
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.formats.match_files import MatchFile, match_files, read_transcript
from rlgames.games.backgammon.formats.replay import replay
from rlgames.games.backgammon.formats.transcript import NotAMatch
from rlgames.games.records import PlayedMatch
from rlgames.games.stakes import Stakes
from rlgames.inputs import RefusedFile, read_json
from rlgames.models.checkpoint import PERFECT
from rlgames.paths import user_path
from rlgames.plain_data import from_plain
from rlgames.reporting import reviews
from rlgames.reporting.reviews import PAGE, RATES, LeftOut
from rlgames.reporting.terminal import Terminal
from rlgames.search.cube.match_equities import match_equities
from rlgames.text import one_line

_MATCHES = "matches"
_RECORD_MEGABYTES = 200
_NAME_LENGTH = 40  # of a file's name, in that of its page
_WORK_PER_SAVE = 20  # times as long as the last save took
_MOST_IN_FULL = 5  # with more matches than this, the terminal gets a line for each


class ReviewFolder:
    """A review's folder, which holds all that is done whenever the review is stopped.

    Each match has a page and a record in `matches/`, written as soon as it is judged. The index and result.json, which
    grow with every match, are written again as often as that costs little, and at the end.
    """

    def __init__(self, job: Job, judge: dict[str, Any], method: str, files: int, left_out: LeftOut) -> None:
        """`judge` has the judge's settings, `method` names its network and table, and `files` counts those to do."""
        self.reviews: list[MatchReview] = []
        self._job, self._judge, self._method, self._left_out = job, judge, method, left_out
        self._still_to_do, self._has_index, self._next_save = files, files > 1, 0.0
        require_no_links(job.folder, [_MATCHES])
        if self._has_index:
            (job.folder / _MATCHES).mkdir(exist_ok=True)

    def keep_earlier(self, file: str, match: PlayedMatch) -> bool:
        """Take over what a stopped review found, and tell whether there is any.

        A record counts only if it is whole, has its page, and is of the same moves, notes, network and table.
        """
        if not self._has_index or not self._path(file, ".html").is_file():
            return False
        try:
            stored = read_json(self._path(file, ".json"), _RECORD_MEGABYTES)
            if stored["check"] != self._check(match, record := stored["review"]):
                return False
            self.reviews.append(from_plain(MatchReview, record | {"page": self._page(file)}))
        except (OSError, RefusedFile, LookupError, TypeError):
            return False
        self._still_to_do -= 1
        return True

    def add(self, file: str, match: JudgedMatch, same_as: str | None) -> MatchReview:
        review = reviews.match_review(match, file, self._page(file), same_as)
        page = reviews.match_page(review, match, self._method, self._left_out)
        write_atomically(self._job.folder / review.page, page)
        if self._has_index:
            record = asdict(review)
            write_json(self._path(file, ".json"), {"check": self._check(match.played, record), "review": record})
        self.reviews.append(review)
        self._still_to_do -= 1
        if self._still_to_do and time.monotonic() >= self._next_save:
            self.save()
        return review

    def give_up(self, file: str, cause: str) -> None:
        """List as a failure a file that could be read when the review began, and no longer can."""
        self._left_out.failures[file] = cause
        self._still_to_do -= 1

    def save(self) -> None:
        started = time.monotonic()
        if self._has_index:
            index = reviews.index_page(self.reviews, self._method, self._left_out, self._still_to_do)
            write_atomically(self._job.folder / PAGE, index)
        self._job.save(
            {
                "finished": not self._still_to_do,
                "player": self._judge,
                "players": [vars(each) for each in player_totals(self.reviews)],
                "matches": [_record(each) for each in self.reviews],
                "errors": [{"file": file, "error": cause} for file, cause in self._left_out.failures.items()],
                "passed_over": [{"file": file, "reason": cause} for file, cause in self._left_out.passed_over.items()],
            }
        )
        self._next_save = time.monotonic() + _WORK_PER_SAVE * (time.monotonic() - started)

    def _page(self, file: str) -> str:
        return f"{_MATCHES}/{self._path(file, '.html').name}" if self._has_index else PAGE

    def _path(self, file: str, suffix: str) -> Path:
        """Files of one name in several folders differ by the digest."""
        name = safe_name(PurePath(file).stem).replace(".", "-")[:_NAME_LENGTH]
        return self._job.folder / _MATCHES / f"{name}_{_digest(file)[:10]}{suffix}"

    def _check(self, match: PlayedMatch, record: object) -> str:
        turns = [(turn.line, turn.stakes, turn.event) for game in match.games for turn in game.turns]
        return _digest([self._method, match.identity, turns, match.score, match.notes, match.comments, record])


def _record(review: MatchReview) -> dict[str, Any]:
    record = {key: value for key, value in vars(review).items() if key != "comments"}
    return record | {"players": list(map(vars, review.players)), "mistakes": list(map(vars, review.mistakes))}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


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
            reviews.show_totals(job.terminal, player_totals(folder.reviews))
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
                reviews.show_in_brief(job.terminal, kept)
            else:
                reviews.show_in_full(job.terminal, kept, match)
