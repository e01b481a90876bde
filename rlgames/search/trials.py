"""The trials of a rollout: games that are played on from an afterstate, side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlgames.arrays import Doubles, Flags, Floats, Ints, States
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import below, random_bits
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.contract import ONGOING, Game
from rlgames.games.stakes import StakesRows, taken, turned
from rlgames.games.turns import Deal, Turn, play_turns
from rlgames.models.evaluator import Evaluator, Pruning
from rlgames.search.cube.model import AtStakes
from rlgames.search.luck import for_opponent, judge_every_roll

# Looser than a look-ahead's pruning, whose slips would add up over a trial to more than the network's own.
TRIAL_PRUNING = Pruning(6, 3.0)
CYCLE = 36  # trials, which hold each first throw of two dice once
_STRATIFIED_TURNS = 2  # these have so few different positions that trials also share their work on them
_PLAYERS_BITS = -1  # the number of the bits that a base player takes from a trial's key. The dice take those from 0 on

Choose: TypeAlias = Callable[[Turn, StakesRows | None], Ints]  # as `Agent.choose`
Arrays: TypeAlias = tuple[NDArray[Any], ...]  # with equally many rows


@cache
def _throws(game: Game) -> Ints | None:
    """A short list of equally likely chance events, such as the 36 throws of two dice, if the game has one."""
    if game.probabilities is None:
        return None
    for count in range(1, CYCLE + 1):
        shares = count * game.probabilities_on(1)
        if np.allclose(shares, shares.round(), 0, 1e-9):
            return np.repeat(np.arange(game.events), shares.round().astype(int))
    return None


@kernel
def _stratified(throws: Ints, bits: Ints, trials: Ints, turn: int) -> Ints:
    events, shuffled = np.empty_like(trials), np.empty_like(throws)
    for i, trial in enumerate(trials):
        for place in range(len(throws) if i == 0 or bits[i] != bits[i - 1] else 0):
            other = below(random_bits(bits[i], place), place + 1)
            shuffled[place] = shuffled[other]
            shuffled[other] = throws[place]
        events[i] = shuffled[(trial + turn * (trial // len(throws))) % len(throws)]
    return events


def trial_events(game: Game, keys: Ints, trials: Ints, turn: int) -> Ints:
    """The chance event of each trial on one turn, counted from 0. Candidates with one key share their dice.

    With two dice, every 36 trials hold each first and each second throw once, and every 1,296 each pair of them. The
    throws come in random order, so that any number of trials is unbiased, and varies no more than independent ones.
    """
    bits, throws = bits_by_key(keys, turn), _throws(game)
    if turn < _STRATIFIED_TURNS and throws is not None:
        return _stratified(throws, bits, trials, turn)
    return batch(game).chances(bits + trials, 1)


class Memo:
    """Works out the answer to each different question once."""

    def __init__(self) -> None:
        self._rows: dict[bytes, int] = {}
        self._answers: Arrays = ()

    def look_up(self, questions: Arrays, answer: Callable[[Ints], Arrays]) -> tuple[Arrays, Ints]:
        """All answers so far, and the row [n] of each question's. `answer` gets the numbers of the new questions."""
        parts = [np.ascontiguousarray(each).view(np.uint8).reshape(len(each), -1) for each in questions]
        names = [row.tobytes() for row in np.hstack(parts)]
        if new := {name: number for number, name in enumerate(names) if name not in self._rows}:
            found = answer(np.array(list(new.values())))
            self._answers = tuple(map(np.concatenate, zip(self._answers, found, strict=True))) if self._rows else found
            self._rows |= {name: len(self._rows) + place for place, name in enumerate(new)}
        return self._answers, np.array([self._rows[name] for name in names])


@dataclass(frozen=True)
class Trials:
    """How trials are played. It remembers their first turns, so take a copy by `replace` for each search."""

    evaluator: Evaluator
    truncate: int | None = None  # plies, after which the network's value stands for the result
    luck: bool = False
    base: Choose | None = None  # plays both sides, in place of the network's best move
    searcher: Choose | None = None  # plays the first `searched_turns`. It must always move alike
    searched_turns: int = 0
    shared: Mapping[int | None, Memo] | None = None  # by `truncate`: cubeless trials that others have played alike
    _rolls: Memo = field(default_factory=Memo, init=False)
    _searches: Memo = field(default_factory=Memo, init=False)

    def play(
        self, after: States, keys: Ints, trials: Ints, at: AtStakes | None = None, may_open: bool = True
    ) -> tuple[Doubles, int]:
        """One trial from each afterstate [n, size], with its key [n] and its number [n].

        Returns the outcomes [n, outcomes] for its mover, and how many trials were cut off at the game's turn limit.
        Like a truncated trial, such a one takes the network's value.

        With the mover's stakes, both sides use the cube, and the outcomes have a last column for the worth. A trial
        that ends in a pass keeps the network's outcomes. Unless `may_open`, the first roll comes with no double.
        """
        if self.shared is None or at is not None:
            found, are_endless = self._play(after, keys, trials, at, may_open)
            return found, int(are_endless.sum())
        shared = self.shared

        def answer(new: Ints) -> Arrays:
            asked = after[new], keys[new], trials[new]

            def keep(cut: int, values: Doubles) -> None:
                shared[cut].look_up(asked, lambda rows: (values[rows], np.zeros(len(rows), bool)))

            return self._play(*asked, None, may_open, keep)

        (found, are_endless), rows = shared[self.truncate].look_up((after, keys, trials), answer)
        return found[rows], int(are_endless[rows].sum())

    def _play(
        self,
        after: States,
        keys: Ints,
        trials: Ints,
        at: AtStakes | None,
        may_open: bool,
        keep: Callable[[int, Doubles], None] | None = None,
    ) -> tuple[Doubles, Flags]:
        """`keep` gets the outcomes that each shallower cut of `shared` gives, whose trials are the start of these."""
        game, rules, ways = self.evaluator.game, batch(self.evaluator.game), self.evaluator.game.outcomes.count
        # Each trial's latest afterstate, with its outcomes and stakes for the player who made it:
        latest, values = after.copy(), self.evaluator.outcomes(after)
        at = None if at is None else AtStakes(at.model, at.stakes.copy())
        luck = np.zeros((len(after), ways + (at is not None)))
        turns = np.zeros(len(after), np.int64)

        def less_luck(found: Floats | Doubles) -> Doubles:
            """For the first mover."""
            return np.where(turns[:, None] % 2, for_opponent(found, ways), found) - luck

        def passes(states: States, slots: Ints, number: int) -> Flags:
            assert at is not None
            stakes = turned(at.stakes[slots])
            decision = at.model.values(latest[slots], values[slots], stakes)
            doubles = decision.doubles & (may_open or number > 0)
            passed = doubles & ~decision.takes
            at.stakes[slots[~passed]] = np.where(doubles, taken(stakes), stakes)[~passed]
            return passed

        def play_turn(turn: Turn, number: int) -> States:
            if keep and number in (self.shared or ()):
                keep(number, less_luck(values))
            turns[turn.slots] += 1
            now, choose = None if at is None else at.only(turn.slots), self._chooser(number)
            if self.luck:
                reached, outcomes, gains = self._judged(turn, number, now)
                luck[turn.slots] += gains if number % 2 else for_opponent(gains, ways)
            if choose:
                moves = choose(turn, now.stakes if now else None)
                reached = rules.afterstates(turn.states, moves, np.arange(len(moves) + 1))
                outcomes = self.evaluator.outcomes(reached)
            elif not self.luck:
                utility = now.model.utility(now.stakes) if now else None
                _, reached, outcomes, _ = self.evaluator.best(turn.states, turn.chances, utility)
            latest[turn.slots], values[turn.slots] = reached, outcomes
            return rules.positions_after(reached)

        def events(slots: Ints, number: int) -> Ints:
            return trial_events(game, keys[slots], trials[slots], number)

        deal = Deal(rules.positions_after(after), keys, bits_by_key(keys, _PLAYERS_BITS) + trials)
        ends = play_turns(game, deal, play_turn, self.truncate, events, passes if at else None)
        found: Floats | Doubles = values
        if at:
            # The next player may double where a trial stops, unless that is still before a first roll with no double.
            decision = at.model.values(latest, values, turned(at.stakes))
            worths = np.where(may_open | (ends.turns > 0), decision.best, decision.no_double)
            found = np.column_stack([values, -worths])
        return less_luck(found), (ends.results == ONGOING) & (ends.turns == game.max_turns)

    def _chooser(self, number: int) -> Choose | None:
        """Who plays the turn with this number, if not the network alone."""
        return partial(self._searched, self.searcher) if self.searcher and number < self.searched_turns else self.base

    def _searched(self, searcher: Choose, turn: Turn, stakes: StakesRows | None) -> Ints:
        def answer(new: Ints) -> Arrays:
            return (searcher(turn.only(new), None if stakes is None else stakes[new]),)

        questions = (turn.states, turn.chances) if stakes is None else (turn.states, turn.chances, stakes)
        (moves,), rows = self._searches.look_up(questions, answer)
        return moves[rows]

    def _judged(self, turn: Turn, number: int, at: AtStakes | None) -> tuple[States, Floats, Doubles]:
        """The afterstate and outcomes of the network's move with each roll that came, and that roll's luck."""

        def answer(new: Ints) -> Arrays:
            return judge_every_roll(self.evaluator, turn.states[new], at=at.only(new) if at else None)

        if number < _STRATIFIED_TURNS:
            judged, rows = self._rolls.look_up((turn.states, at.stakes) if at else (turn.states,), answer)
        else:
            judged = answer(rows := np.arange(len(turn.states)))
        after, outcomes, luck = (each[rows, turn.chances] for each in judged)
        return after, outcomes, luck
