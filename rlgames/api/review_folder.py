"""A review's folder, which holds all that is done whenever the review is stopped.

Each match has a page and a record in `matches/`, written as soon as it is judged. The index and result.json, which
grow with every match, are written again as often as that costs little, and at the end.
"""

import hashlib
import json
import time
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

from rlgames.api.job import Job
from rlgames.evaluation.positions.review import JudgedMatch, MatchReview, player_totals
from rlgames.folders import require_no_links, safe_name, write_atomically, write_json
from rlgames.games.records import PlayedMatch
from rlgames.inputs import RefusedFile, read_json
from rlgames.plain_data import from_plain
from rlgames.reporting.review_pages import LeftOut, index_page, match_page
from rlgames.reporting.reviews import PAGE, match_review

_MATCHES = "matches"
_RECORD_MEGABYTES = 200
_NAME_LENGTH = 40  # of a file's name, in that of its page
_WORK_PER_SAVE = 20  # times as long as the last save took


class ReviewFolder:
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
        review = match_review(match, file, self._page(file), same_as)
        write_atomically(self._job.folder / review.page, match_page(review, match, self._method, self._left_out))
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
            index = index_page(self.reviews, self._method, self._left_out, self._still_to_do)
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
