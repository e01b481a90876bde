"""The games that an algorithm learns from, with the exploration, starts and opponent that the settings ask for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlgames.arrays import Doubles, Ints, States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import batch, bits_by_key, bits_by_number
from rlgames.games.options import Options
from rlgames.games.turns import Columns, Deal, Turn, record_games
from rlgames.models.evaluator import CAREFUL, points_utility
from rlgames.parallel import ranges
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.training.selfplay.played import Played
from rlgames.training.selfplay.slots import Slots
from rlgames.training.selfplay.tally import Tally

_WHETHER, _WHICH = -1, -2  # the numbers of the bits that `epsilon` takes from a turn's keys. `Options` takes others
_OPENING = -1  # and of those that `random_turns` takes from a game's key. No turn does


class Noted(NamedTuple):
    """A policy's choices [n], with a row of numbers [n, ...] for each, which come back as `Played.notes`."""

    choices: ArrayLike
    notes: ArrayLike


# A value network, which plays its best move, or a function that gives a choice [n] for the options of n games.
Policy: TypeAlias = FrozenNetwork | Callable[[Options], ArrayLike | Noted]


@dataclass(frozen=True)
class SelfPlay:
    """A game follows from the policy, the seed and its number alone, and so can be played on any thread."""

    loaded: LoadedPlayers
    seed: int
    epsilon: float = 0.0
    temperature: float = 0.0
    starts: States | None = None
    opponent: Player | None = None  # it moves first in the games with odd numbers
    prune: bool = True  # with a network's pruner, unless there is exploration or an opponent
    is_on_device: bool = False  # the games in slots, and their samples
    has_slots: bool = False
    random_turns: int = 0
    starts_share: float = 1.0  # the other games start from the usual position, also with any roll

    @property
    def wants_one_share(self) -> bool:
        """Whether a process does best with all of its games in one batch."""
        return self.has_slots or self.loaded.backend.device != "cpu"

    def play(self, policy: Policy, numbers: range) -> tuple[Played, float]:
        """The games, and the CPU seconds that an opponent's own process spent on them."""
        game = self.loaded.game
        if self.temperature and not isinstance(policy, FrozenNetwork):
            raise InputError("td.temperature needs a value network to play. A policy can use `options.sample` itself")
        if self.opponent is None:
            deal = self.deal(numbers)
            if isinstance(policy, FrozenNetwork) and not (self.epsilon or self.temperature or self.random_turns):
                evaluator = policy.evaluator.pruned(CAREFUL) if self.prune else policy.evaluator
                columns = evaluator.whole_games(deal)
            else:
                columns = record_games(game, deal, partial(self._learners_moves, policy, deal))
            return Played.of(game, columns, numbers), 0.0
        parts, seconds = [], 0.0
        for chunk in ranges(numbers.stop, self.opponent.chunk_size, numbers.start):
            with Seat(self.opponent, self.loaded) as seat:
                parts.append(Played.of(game, self._against(seat, policy, chunk), chunk))
                seconds += seat.child_cpu_seconds
        return Played.join(parts), seconds

    def deal(self, numbers: range) -> Deal:
        def bits(purpose: str) -> Ints:
            return bits_by_number(stream(self.seed, f"self-play/{purpose}"), np.arange(numbers.start, numbers.stop))

        if self.starts is None:
            return Deal(np.tile(self.loaded.game.start, (len(numbers), 1)), bits("dice"), bits("choices"))
        states = self.starts[bits("starts") % len(self.starts)]
        states[_uniform(bits("starts"), _WHETHER) >= self.starts_share] = self.loaded.game.start
        return Deal(states, bits("dice"), bits("choices"), first_turn=1)

    def _against(self, seat: Seat, policy: Policy, numbers: range) -> Columns:
        deal = self.deal(numbers)

        def choose(turn: Turn, number: int) -> Columns:
            is_theirs = (numbers.start + turn.slots + number - deal.first_turn) % 2 == 1
            columns: Columns = {"by_opponent": is_theirs}
            for rows, is_opponent in ((np.flatnonzero(~is_theirs), False), (np.flatnonzero(is_theirs), True)):
                if len(rows):
                    part = turn.only(rows)
                    if is_opponent:
                        made = self._opponents_moves(seat, policy, part)
                    else:
                        made = self._learners_moves(policy, deal, part, number)
                    for name, column in made.items():
                        columns.setdefault(name, np.zeros((len(is_theirs), *column.shape[1:]), column.dtype))
                        columns[name][rows] = column
            return columns

        return record_games(self.loaded.game, deal, choose)

    def _opponents_moves(self, seat: Seat, policy: Policy, turn: Turn) -> Columns:
        moves, positions = seat.play(turn)
        after = batch(self.loaded.game).afterstates_of(positions)
        columns: Columns = {"moves": moves, "explored": np.zeros(len(moves), bool)}
        columns["afterstates"] = columns["best_afterstates"] = after
        if isinstance(policy, FrozenNetwork):
            columns["outcomes"] = columns["best_outcomes"] = policy.evaluator.outcomes(after)
        return columns

    def _learners_moves(self, policy: Policy, deal: Deal, turn: Turn, number: int) -> Columns:
        options, columns = Options.of(self.loaded.game, turn.states, turn.chances, turn.keys), Columns()
        if isinstance(policy, FrozenNetwork):
            outcomes = policy.evaluator.outcomes(options.afterstates)
            equities = points_utility(options, outcomes)
            best = options.rows(options.best(equities))
            rows = options.rows(options.sample(equities / self.temperature)) if self.temperature else best
            rows = self._explore(options, rows, deal, turn, number)
            columns |= {"outcomes": outcomes[rows], "best_outcomes": outcomes[best]}
        else:
            answer = policy(replace(options, turn=number - deal.first_turn))
            if isinstance(answer, Noted):
                columns["notes"] = _checked_notes(answer.notes, len(turn.slots))
            best = options.rows(answer.choices if isinstance(answer, Noted) else answer)
            rows = self._explore(options, best, deal, turn, number)
        columns |= {"moves": options.moves[rows], "afterstates": options.afterstates[rows], "explored": rows != best}
        return columns | {"best_afterstates": options.afterstates[best]}

    def _explore(self, options: Options, rows: Ints, deal: Deal, turn: Turn, number: int) -> Ints:
        """The rows, with those that are to be random replaced."""
        turns_played = number - deal.first_turn
        if not self.epsilon and turns_played >= self.random_turns:
            return rows
        opening_turns = (_uniform(deal.keys[turn.slots], _OPENING) * (self.random_turns + 1)).astype(np.int64)
        any_move = options.starts[:-1] + (_uniform(turn.keys, _WHICH) * options.counts).astype(np.int64)
        return np.where((_uniform(turn.keys, _WHETHER) < self.epsilon) | (turns_played < opening_turns), any_move, rows)


def _checked_notes(notes: ArrayLike, count: int) -> NDArray[Any]:
    array = np.asarray(notes)
    if array.shape[:1] != (count,):
        raise InputError(f"notes need a row for each of {count} games, and their shape is {list(array.shape)}")
    return array


def _uniform(keys: Ints, number: int) -> Doubles:
    return (bits_by_key(keys, number) & 2**40 - 1) / 2**40


class Plan(NamedTuple):
    """All that a `Round` is made from, but for the self-play."""

    numbers: range
    spent: float
    lam: float
    rate: float
    use: str
    slots: Slots | None
    is_last: bool


class Round:
    """Some numbered games of a run, and where the run stands."""

    def __init__(
        self,
        self_play: SelfPlay,
        numbers: range,
        spent: float,
        lam: float,
        rate: float,
        use: str,
        slots: Slots | None = None,
        is_last: bool = False,
    ) -> None:
        self.plan = Plan(numbers, spent, lam, rate, use, slots, is_last)
        self.numbers = numbers
        self.spent = spent  # the share of the budget, from 0 to 1
        self.lam, self.rate = lam, rate  # λ and the learning rate, as their schedules now have them
        self.slots = slots  # with `td.games_at_once`: as the last round left them, and then as this one does
        self.actor: Any = None  # in `learn`: the network as it stands before it learns from this round
        self.cut_off = 0  # those of the games that reached the turn limit
        self.child_cpu_seconds, self.tally = 0.0, Tally()
        self.self_play, self.key = self_play, stream(self_play.seed, f"{use}/{numbers.start}")

    def part(self, numbers: range, slots: Slots | None = None) -> "Round":
        return Round(self.self_play, *self.plan._replace(numbers=numbers, slots=slots))

    def equal_parts(self, count: int) -> list["Round"]:
        """One for each rank, with its part of any slots. Without those, a part that would be empty is left out."""
        total, slots = len(self.numbers), self.slots
        parts = [self.numbers[total * part // count : total * (part + 1) // count] for part in range(count)]
        if slots is None or not total:
            return [self.part(numbers) for numbers in parts if numbers]
        return [self.part(numbers, slots.part(part, count)) for part, numbers in enumerate(parts)]

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that follow from the seed and the games' numbers, so that a resumed run has the same."""
        return np.random.default_rng(self.key % 2**64)

    def play(self, policy: Policy) -> Played:
        """Play the games, with the policy on both sides unless `td.opponent` takes one."""
        played, seconds = self.self_play.play(policy, self.numbers)
        self.cut_off, self.child_cpu_seconds = int(played.truncated.sum()), self.child_cpu_seconds + seconds
        self.tally = self.tally.plus(Tally.of(played, self.self_play.loaded.game))
        return played
