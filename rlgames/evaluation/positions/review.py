"""Judge every decision of a match that people have played.

Losses are equities: a single win at the present cube is +1, and a single loss −1. An error rate is 1,000 times the
loss for each decision that counts, as in GNU Backgammon: a move that was not forced, an answer to a double, and a
double that was made or was close. PR is 500 times the same mean.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.streams import stream
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import bits_by_number
from rlgames.games.records import PlayedMatch, PlayedTurn
from rlgames.games.stakes import Offer, Stakes, rows_of
from rlgames.games.turns import Turn
from rlgames.models.evaluator import QUICK
from rlgames.parallel import map_chunks, ranges
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.network import NetworkAgent
from rlgames.search.cube.model import AtStakes, CubeValues
from rlgames.search.luck import judge_rolls

MISTAKE = 0.03  # the least loss that is shown
_CLOSE = 0.16  # a double that is this near to right counts as a decision
_ALTERNATIVES = 5
_ERROR_RATE, _PR = 1000, 500  # for each unit of equity lost in a decision


class Alternative(NamedTuple):
    name: str
    equity: float  # for the player who decides
    move: int | None = None


@dataclass(frozen=True)
class Judged:
    """One decision that counts."""

    game: int  # from 1
    turn: PlayedTurn
    kind: Literal["move", "double", "take"]
    played: Alternative
    alternatives: list[Alternative]  # best first

    @property
    def side(self) -> int:
        return 1 - self.turn.side if self.kind == "take" else self.turn.side

    @property
    def loss(self) -> float:
        return max(self.alternatives[0].equity - self.played.equity, 0.0)

    @property
    def stakes(self) -> Stakes:
        return self.turn.stakes_of_move if self.kind == "move" and self.turn.stakes_of_move else self.turn.stakes


@dataclass(frozen=True)
class ErrorRates:
    """How well one person decided. A rate is None where there was no such decision, since 0 is perfect play."""

    name: str
    error_rate: float | None
    pr: float | None
    move_error_rate: float | None
    cube_error_rate: float | None
    moves: int  # that were not forced
    cube_decisions: int


@dataclass(frozen=True)
class PlayerReview(ErrorRates):
    """One person in one match."""

    luck: float  # what all this player's rolls were worth: in the chance to win the match, or for money in points


@dataclass(frozen=True)
class PlayerTotal(ErrorRates):
    """One name over all its matches, in which every decision weighs the same."""

    matches: int


class Moment(NamedTuple):
    """A point of the chart."""

    game: int
    turn: int  # of that game
    chance: float  # of side 0: to win the match, or for money the game


@dataclass
class Findings:
    """What the judge has found in some turns of one match."""

    decisions: list[Judged] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    luck: list[float] = field(default_factory=lambda: [0.0, 0.0])  # each side's, as a worth
    turns: int = 0


@dataclass(frozen=True)
class JudgedMatch:
    """A judged match with its boards, for its page."""

    played: PlayedMatch
    players: list[PlayerReview]
    mistakes: list[Judged]  # in the order of play
    moments: list[Moment]


@dataclass(frozen=True)
class Mistake:
    player: str
    game: int  # from 1
    line: int  # in a format without lines, the number of the move in its game
    kind: str  # move, double or take
    dice: str | None
    played: str
    best: str
    loss: float
    position: str  # an XGID


@dataclass(frozen=True)
class MatchReview:
    """What is kept of a match once its page is written."""

    file: str
    page: str  # within the review's folder
    games: int
    rolls: int
    score: tuple[int, int]
    length: int  # 0 for money
    notes: list[str]
    comments: list[str]
    same_as: str | None  # another file that holds the same match, and so counts in its place
    players: list[PlayerReview]
    mistakes: list[Mistake]  # in the order of play


def judge_turns(
    loaded: LoadedPlayers, judge: Player, match: PlayedMatch, seed: int, threads: int
) -> Iterator[Findings]:
    turns = [(number, turn) for number, game in enumerate(match.games, 1) for turn in game.turns]

    def work(part: range) -> Findings:
        chunk, keys = turns[part.start : part.stop], bits_by_number(stream(seed, "review"), np.array(part))
        found = Findings(turns=len(chunk))
        with Seat(judge, loaded) as seat:
            found.decisions += seat.ask(lambda agent: [*_cubes(agent, chunk, keys), *_moves(agent, chunk, keys)])
        _add_luck_and_chances(found, loaded, judge, chunk)
        return found

    return map_chunks(work, ranges(len(turns), judge.chunk_size), threads)


def judged_match(match: PlayedMatch, parts: Sequence[Findings], loaded: LoadedPlayers) -> JudgedMatch:
    decisions = [each for part in parts for each in part.decisions]
    decisions.sort(key=lambda each: (each.game, each.turn.number, each.kind == "move", each.kind == "take"))

    def player(side: int) -> PlayerReview:
        moves = [each.loss for each in decisions if each.side == side and each.kind == "move"]
        cubes = [each.loss for each in decisions if each.side == side and each.kind != "move"]
        luck = sum(part.luck[side] for part in parts) / (2 if match.length else 1)
        return PlayerReview(match.names[side], *_rates(sum(moves), sum(cubes), len(moves), len(cubes)), luck)

    moments = sorted([*(each for part in parts for each in part.moments), *_results(match, loaded)])
    return JudgedMatch(match, [player(0), player(1)], [each for each in decisions if each.loss >= MISTAKE], moments)


def player_totals(matches: Iterable[MatchReview]) -> list[PlayerTotal]:
    """The totals of each name, from the most matches down. A match that two files hold counts once."""
    by_name: dict[str, list[tuple[str, PlayerReview]]] = {}
    for match in matches:
        for player in () if match.same_as else match.players:
            by_name.setdefault(player.name, []).append((match.file, player))

    def total(name: str, files: Sequence[str], own: Sequence[PlayerReview]) -> PlayerTotal:
        move_loss = sum((each.move_error_rate or 0) * each.moves for each in own) / _ERROR_RATE
        cube_loss = sum((each.cube_error_rate or 0) * each.cube_decisions for each in own) / _ERROR_RATE
        counts = sum(each.moves for each in own), sum(each.cube_decisions for each in own)
        return PlayerTotal(name, *_rates(move_loss, cube_loss, *counts), len(set(files)))

    totals = [total(name, *zip(*found, strict=True)) for name, found in by_name.items()]
    return sorted(totals, key=lambda each: -each.matches)


def _rates(
    move_loss: float, cube_loss: float, moves: int, cubes: int
) -> tuple[float | None, float | None, float | None, float | None, int, int]:
    """The error rate, PR, and the error rates for moves and for the cube, followed by the two counts."""

    def rate(scale: float, loss: float, count: int) -> float | None:
        return scale * loss / count if count else None

    both = move_loss + cube_loss, moves + cubes
    move_rate, cube_rate = rate(_ERROR_RATE, move_loss, moves), rate(_ERROR_RATE, cube_loss, cubes)
    return rate(_ERROR_RATE, *both), rate(_PR, *both), move_rate, cube_rate, moves, cubes


def _results(match: PlayedMatch, loaded: LoadedPlayers) -> Iterator[Moment]:
    """The start of the match, and the end of each game."""
    assert loaded.match_equities
    yield Moment(1, -1, loaded.match_equities.chance(match.games[0].stakes) if match.length else 0.5)
    for number, game in enumerate(match.games, 1):
        following = game.stakes.for_next_game(game.points)
        if game.points:
            chance = loaded.match_equities.chance(following) if match.length else float(game.points > 0)
            yield Moment(number, len(game.turns), chance)


def _cubes(agent: NetworkAgent, chunk: Sequence[tuple[int, PlayedTurn]], keys: Ints) -> Iterator[Judged]:
    may_double = [row for row, (_, turn) in enumerate(chunk) if not turn.is_opening and turn.stakes.may_double]
    for is_doubled in (False, True):  # a double that was made is searched, however wrong it looks
        if not (rows := [row for row in may_double if chunk[row][1].is_doubled == is_doubled]):
            continue
        turns = [chunk[row][1] for row in rows]
        offer = Offer(np.array([turn.state for turn in turns]), rows_of([turn.stakes for turn in turns]), keys[rows])
        for row, *equities in zip(rows, *agent.cube_values(offer, choice_only=not is_doubled), strict=True):
            yield from _cube_decisions(*chunk[row], CubeValues(*equities))


def _cube_decisions(game: int, turn: PlayedTurn, values: CubeValues) -> Iterator[Judged]:
    def judged(kind: Literal["double", "take"], options: list[Alternative], chose_first: bool) -> Judged:
        best_first = sorted(options, key=lambda each: -each.equity)
        return Judged(game, turn, kind, options[0 if chose_first else 1], best_first)

    if turn.is_doubled or values.best - values.doubled < _CLOSE:
        double = Alternative(f"double (a {'take' if values.takes else 'pass'})", float(values.doubled))
        yield judged("double", [double, Alternative("no double", float(values.no_double))], turn.is_doubled)
    if turn.is_taken is not None:
        answers = [Alternative("take", -float(values.double_take)), Alternative("pass", -float(values.double_pass))]
        yield judged("take", answers, turn.is_taken)


def _moves(agent: NetworkAgent, chunk: Sequence[tuple[int, PlayedTurn]], keys: Ints) -> Iterator[Judged]:
    if not (rows := [row for row, (_, turn) in enumerate(chunk) if turn.move is not None]):
        return
    turns = [chunk[row][1] for row in rows]
    states, events = np.array([turn.state for turn in turns]), np.array([turn.event for turn in turns])
    stakes, played = rows_of([turn.stakes_of_move for turn in turns]), np.array([turn.move for turn in turns])
    analysis = agent.analyse(Turn(states, events, keys[rows], np.arange(len(rows))), stakes, True, played)
    order, equities = analysis.order(), analysis.equities
    for i, (row, turn) in enumerate(zip(rows, turns, strict=True)):
        ranked = order[analysis.starts[i] : analysis.starts[i + 1]]
        chosen = ranked[analysis.moves[ranked] == turn.move][0]
        if len(ranked) > 1:
            rivals = [each for each in ranked[:_ALTERNATIVES] if analysis.effort[each] >= analysis.effort[chosen]]
            named = {
                each: Alternative(str(agent.game.move_name(turn.state, move)), float(equities[each]), move)
                for each in (*rivals, chosen)
                for move in [int(analysis.moves[each])]
            }
            yield Judged(chunk[row][0], turn, "move", named[chosen], list(named.values()))


def _add_luck_and_chances(
    found: Findings, loaded: LoadedPlayers, judge: Player, chunk: Sequence[tuple[int, PlayedTurn]]
) -> None:
    """Add each roll's luck and the chance to win after each move, both by the judge's network alone."""
    model = loaded.cube_model(evaluator := loaded.evaluators[judge.checkpoints[0]].pruned(QUICK))
    for is_opening in (True, False):
        if rolled := [turn for _, turn in chunk if turn.event is not None and turn.is_opening == is_opening]:
            states, events = np.array([turn.state for turn in rolled]), np.array([turn.event for turn in rolled])
            at = AtStakes(model, rows_of([turn.stakes_of_move for turn in rolled]))
            for turn, luck in zip(rolled, judge_rolls(evaluator, states, events, is_opening, at)[1], strict=True):
                found.luck[turn.side] += float(luck[-1])
    if moved := [(game, turn) for game, turn in chunk if turn.after is not None]:
        after, stakes = np.array([turn.after for _, turn in moved]), rows_of([turn.stakes_of_move for _, turn in moved])
        outcomes = evaluator.outcomes(after)
        of_match = (1 + model.of_moves(after, outcomes, stakes)) / 2
        chances = np.where(stakes["away"] > 0, of_match, loaded.game.outcomes.win_chance(outcomes)).tolist()
        for (game, turn), chance in zip(moved, chances, strict=True):
            found.moments.append(Moment(game, turn.number, 1 - chance if turn.side else chance))
