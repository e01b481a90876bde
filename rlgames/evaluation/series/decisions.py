"""Tell players apart by their decisions.

A quick stand-in plays whole games against the opponent. Wherever the players would choose differently, each of
their moves is played out by the stand-in and the opponent, on common dice. The sum over a game of the value of one
player's moves less another's estimates the difference in their points per game. It is exact if the second player is
the stand-in and the first deviates only once, and otherwise right to first order: the positions come from the
stand-in's games, and the stand-in plays on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Doubles, Ints, States
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import OPPONENT, PLAYER, SideMoved, play_games
from rlgames.games.batch import bits_by_key
from rlgames.games.turns import Deal, Turn
from rlgames.parallel import ranges
from rlgames.players.player import Player

_GAMES_AT_ONCE = 8192
_DICE, _CHOICES = -1, -2  # the numbers of the bits that a decision's rollouts take from its key. No player does


class Gains(NamedTuple):
    """What a chunk of the stand-in's pairs has shown."""

    gains: Doubles  # [pairs, players]: the points per game by which each player's moves beat the first player's
    cut_off: int = 0  # the stand-in's games that reached the turn limit
    trials_cut_off: int = 0  # and the games played on from disputed moves that did


@dataclass(frozen=True)
class DecisionSampler:
    """Plays the stand-ins' games, and rolls out the decisions on which the `players` differ."""

    match: Match  # of the stand-ins
    players: tuple[Player, ...]
    trials: int  # of each disputed move
    games: int = 0  # of the stand-ins, in a whole series
    keeps_in_step: bool = False  # with the rows, and so stops when they do

    @property
    def chunk_pairs(self) -> int:
        return max(min(8, *(player.chunk_size for player in self.players)) // 2, 1)

    def sample(self, pairs: range) -> Gains:
        turns: list[Turn] = []

        def keep(played: SideMoved) -> None:
            if played.side == PLAYER and played.number >= self.match.random_turns:
                turns.append(played.turn)

        cut_off = self.match.play_pairs(pairs, keep).cut_off
        if not turns:
            return Gains(np.zeros((len(pairs), len(self.players))), cut_off)
        reached = np.stack([self._states_reached(player, turns) for player in self.players], axis=1)
        keys, slots = np.concatenate([turn.keys for turn in turns]), np.concatenate([turn.slots for turn in turns])
        same = (reached[:, :, None] == reached[:, None, :]).all(axis=3)  # [decisions, players, players]
        twins = same.argmax(axis=2)  # the first player with the same move
        needed = (twins == np.arange(len(self.players))) & ~same.all(axis=(1, 2))[:, None]
        values = np.zeros(needed.shape)
        values[needed], trials_cut_off = self._roll_out(reached[needed], keys[np.nonzero(needed)[0]])
        values = np.take_along_axis(values, twins, axis=1)
        gains = np.zeros((len(pairs), len(self.players)))
        np.add.at(gains, slots // 2, (values - values[:, :1]) / 2)
        return Gains(gains, cut_off, trials_cut_off)

    def _states_reached(self, player: Player, turns: list[Turn]) -> States:
        with Seat(player, self.match.loaded) as seat:
            return np.concatenate([seat.play(turn)[1] for turn in turns])

    def _roll_out(self, states: States, keys: Ints) -> tuple[Doubles, int]:
        """The stand-in's mean points from each state, with the opponent to move, and how many trials were cut off.

        Equal keys give equal dice.
        """
        match, totals, cut_off = self.match, np.zeros(len(states)), 0
        dice, choices = bits_by_key(keys, _DICE), bits_by_key(keys, _CHOICES)
        with Seat(match.player, match.loaded) as player, Seat(match.opponent, match.loaded) as opponent:
            for games in ranges(len(states) * self.trials, _GAMES_AT_ONCE):
                rows, trials = np.divmod(np.arange(games.start, games.stop), self.trials)
                trial_dice, trial_choices = bits_by_key(dice[rows] + trials, 0), bits_by_key(choices[rows] + trials, 0)
                deal = Deal(states[rows], trial_dice, trial_choices, first_turn=1)
                endings = play_games(match.loaded.game, (player, opponent), deal, np.full(len(rows), OPPONENT))
                np.add.at(totals, rows, endings.points)
                cut_off += endings.cut_off
        return totals / self.trials, cut_off
