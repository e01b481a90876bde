"""Small games such as a user might write, each with a trait that the built-in games lack."""

from dataclasses import replace

import numpy as np

from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING, Game
from rlgames.players.loaded import LoadedPlayers


def opened_on(game, player):
    return player.open(replace(LoadedPlayers.prepare("tic_tac_toe", [player]), game=game))


@inline
def _two_moves(state, event, out):
    out[0], out[1] = 1, 2
    return 2


@inline
def _count_down(state, move):
    state[0] -= state[0] > 0


@inline
def _won_at_zero(state):
    return 1 if state[0] == 0 else ONGOING


@inline
def _coin(bits, opening):
    return bits & 1


# A state is the number of turns left, whatever is played. A negative one never changes.
COUNTDOWN = Game(
    name="countdown",
    start=np.array([-1]),
    max_moves=2,
    max_turns=6,
    moves=_two_moves,
    apply=_count_down,
    result=_won_at_zero,
    draw=str,
)
COUNTDOWN_WITH_COIN = replace(COUNTDOWN, events=2, chance=_coin)


@inline
def _steps(state, event, out):
    distance, is_resting = state[0], state[1]
    out[0], out[1], out[2] = 1, 0, -1
    return 1 if is_resting or distance == 3 else 3


@inline
def _step(state, move):
    if not state[1]:
        state[0] -= move
    state[1] = 1 - state[1]


# A state is the walker's distance from a win, and whether the other player, who only passes, is to move.
# The walker may step on, stay or step back, so the game has cycles. At a distance of 3 the step on is forced.
WALK = Game(name="walk", start=np.array([7, 0]), max_moves=3, moves=_steps, apply=_step, result=_won_at_zero, draw=str)


@inline
def _one_to_three(state, event, out):
    out[0], out[1], out[2] = 1, 2, 3
    return min(state[0], 3)


@inline
def _take(state, move):
    state[0] -= move


# A move and its reply can lead to one position in several ways.
NIM = Game(
    name="nim", start=np.array([22]), max_moves=3, moves=_one_to_three, apply=_take, result=_won_at_zero, draw=str
)


@inline
def _cash_or_wait(state, move):
    state[0] = -1 if move == 1 and state[0] == 3 else state[0] - 1


@inline
def _payout(state):
    return 1 if state[0] == -1 else 2 if state[0] == 0 else ONGOING


# The first player takes 1 point at once with move 1, or waits with move 2 and wins 2 points two turns later.
PATIENCE = Game(
    name="patience",
    start=np.array([3]),
    max_moves=2,
    max_points=2,
    moves=_two_moves,
    apply=_cash_or_wait,
    result=_payout,
    draw=str,
)
