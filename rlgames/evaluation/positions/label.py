"""Have a judge value every legal move of some decisions, in the rows that `grade` reads."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rlgames.compiled.streams import stream
from rlgames.evaluation.journal import Journal, MisplacedEntry
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.label_settings import LabelSettings
from rlgames.evaluation.positions.label_sources import Question, digest_of_questions
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import Game
from rlgames.games.events import dice_of
from rlgames.games.turns import Turn
from rlgames.parallel import ranges
from rlgames.players import Perfect, Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.analysis import Analysis

_DIGITS = 5

Row: TypeAlias = dict[str, Any]  # a line of the labelled file


class LabelledChunk(NamedTuple):
    """As a line of the journal holds it."""

    rows: list[Row]
    cpu_seconds: float
    cut_off: int  # trials that reached the game's turn limit

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


Asked: TypeAlias = tuple[int, Sequence[Question]]  # the number of its first decision, and its decisions


@dataclass(frozen=True)
class Labeller:
    """Labels chunks of decisions, here or on another machine. A decision's dice follow from the seed and its number."""

    loaded: LoadedPlayers
    judge: Player
    seed: int

    def __call__(self, asked: Asked) -> LabelledChunk:
        (first, questions), game = asked, self.loaded.game
        states, events = np.array([each.state for each in questions]), np.array([each.event for each in questions])
        slots = np.arange(len(questions))
        turn = Turn(states, events, bits_by_number(stream(self.seed, "label"), first + slots), slots)
        with Seat(self.judge, self.loaded) as seat:
            analysis, cost = seat.ask(lambda agent: agent.valued(turn)), seat.cost
        order, values = analysis.order(), analysis.equities + analysis.shifts
        rows = []
        for i, question in enumerate(questions):
            ranked = order[analysis.starts[i] : analysis.starts[i + 1]]
            losses = (values[ranked[0]] - values[ranked]).clip(0, 2 * game.max_points).round(_DIGITS)
            row = {**_posed(game, question), **question.carried, "equity": round(float(values[ranked[0]]), _DIGITS)}
            row["outcomes"] = analysis.outcomes[ranked[0]].astype(float).round(_DIGITS).tolist()
            row["moves"] = [list(pair) for pair in zip(_names(game, analysis, ranked), losses.tolist(), strict=True)]
            errors = analysis.loss_errors[ranked].round(_DIGITS).tolist()
            row["errors"] = [None if math.isnan(error) else error for error in errors]
            rows.append(row | {"methods": [self._method(analysis, move) for move in ranked]})
        return LabelledChunk(rows, cost.cpu_seconds, cost.cut_off)

    def _method(self, analysis: Analysis, move: int) -> str:
        if isinstance(self.judge, Perfect):
            return "exact"
        if trials := analysis.trials[move]:
            return f"{trials} trial{'s' * int(trials > 1)}"
        return "1 ply" if analysis.plies[move] == 1 else f"{analysis.plies[move]} plies"


def _posed(game: Game, question: Question) -> Row:
    """The keys that say which decision a row is of."""
    if game.identify is None:
        return {"state": question.state.tolist(), "event": question.event}
    dice = {"dice": dice_of(np.array([question.event]))[0].tolist()} if game.has_dice else {}
    return {"position": game.identify(question.state), **dice}


def _names(game: Game, analysis: Analysis, moves: np.ndarray) -> list[str] | list[int]:
    if game.identify is None:
        numbers: list[int] = analysis.moves[moves].tolist()
        return numbers
    return [game.identify(state) for state in batch(game).positions_after(analysis.after[moves])]


class Labelling:
    """The work of one folder, saved chunk by chunk so that it can be stopped and resumed."""

    def __init__(
        self, settings: LabelSettings, loaded: LoadedPlayers, folder: Path, questions: Sequence[Question]
    ) -> None:
        self._questions, self._labeller = questions, Labeller(loaded, settings.player, settings.seed)
        due = self._chunks()

        def read(stored: dict[str, Any]) -> LabelledChunk:
            if len(stored["rows"]) != len(next(due, (0, ()))[1]):
                raise MisplacedEntry("it does not hold the decisions that are due")
            return LabelledChunk(**stored)

        inputs = {"the decisions": digest_of_questions(questions)}
        self.journal = Journal(folder, settings.fixed(), loaded, read, inputs)

    @property
    def share_saved(self) -> float:
        return sum(len(entry.rows) for entry in self.journal.entries) / len(self._questions)

    def label(
        self, map_chunks: Callable[[Labeller, Iterable[Asked]], Generator[LabelledChunk, None, None]]
    ) -> Generator[float, None, None]:
        """Label and save the chunks that are left, and give the share that is saved after each."""
        saved = sum(len(entry.rows) for entry in self.journal.entries)
        with closing(map_chunks(self._labeller, islice(self._chunks(), len(self.journal.entries), None))) as chunks:
            for chunk in chunks:
                self.journal.add(chunk)
                saved += len(chunk.rows)
                yield saved / len(self._questions)

    def _chunks(self) -> Iterator[Asked]:
        for numbers in ranges(len(self._questions), self._labeller.judge.chunk_size):
            yield numbers.start, self._questions[numbers.start : numbers.stop]
