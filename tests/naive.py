"""Slow, obvious twins of the kernels. A side is its 25 counts: its own points 1 to 24, then its bar."""

import numpy as np

from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.batch import batch, is_over, successors
from tests.support import flipped


def single_steps(own, opposing, die):
    sources = [25] if own[24] else [point for point in range(1, 25) if own[point - 1]]
    for source in sources:
        target = source - die
        mine, theirs = list(own), list(opposing)
        if target < 1:
            if max(sources) > 6 or (target < 0 and source < max(sources)):
                continue
        elif theirs[24 - target] > 1:
            continue
        else:
            mine[target - 1] += 1
            theirs[24] += theirs[24 - target]
            theirs[24 - target] = 0
        mine[source - 1] -= 1
        yield tuple(mine), tuple(theirs)


def afterstates(own, opposing, dice):
    """The set of (own, opposing) after each legal move."""
    high, low = max(dice), min(dice)
    reached = {}
    for order in [[high] * 4] if high == low else [[high, low], [low, high]]:
        boards = {(own, opposing)}
        for used, die in enumerate(order, 1):
            boards = {after for board in boards for after in single_steps(*board, die)}
            if boards:
                reached.setdefault((used, die if used == 1 else 0), set()).update(boards)
    return reached[max(reached)] if reached else set()


def tesauro_inputs(own, opposing):
    def units(count):
        return [count >= 1, count >= 2, count >= 3, max(count - 3, 0) / 2]

    points = [unit for point in range(1, 25) for unit in units(own[point - 1]) + units(opposing[24 - point])]
    return [*points, (15 - sum(own)) / 15, own[24] / 2, opposing[24] / 2, (15 - sum(opposing)) / 15]


def lambda_returns(values, lam):
    """For one game, as the weighted sum of its n-step returns."""
    targets = []
    for now in range(len(values) - 1):
        later = [value[::-1] if n % 2 else value for n, value in enumerate(values[now + 1 :], 1)]
        weights = [(1 - lam) * lam**n for n in range(len(later) - 1)] + [lam ** (len(later) - 1)]
        targets.append(np.dot(weights, later))
    return np.array([*targets, values[-1]])


def look_ahead(evaluator, after, plies):
    """The outcomes of one afterstate, by plain recursion over all 36 throws."""
    if plies == 0 or after[0] == 15:
        return evaluator.outcomes(after[None])[0].astype(float)
    position, total = flipped(after[None]), np.zeros(6)
    for first in range(1, 7):
        for second in range(1, first + 1):
            moves, starts = batch(GAME).expand(position, np.array([roll_of((first, second))]))
            replies = batch(GAME).afterstates(position, moves, starts)
            reply = replies[np.argmax(evaluator.outcomes(replies) @ [3, 2, 1, -1, -2, -3])]
            total += (1 if first == second else 2) * look_ahead(evaluator, reply, plies - 1)[::-1]
    return total / 36


def connect_four_result(columns):
    """For whoever played last: 1, 0, or None while the game goes on."""
    cells = {}
    for turn, column in enumerate(columns):
        cells[column, columns[:turn].count(column)] = turn % 2
    for (x, y), owner in cells.items():
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)):
            if all(cells.get((x + step * dx, y + step * dy)) == owner for step in range(4)):
                return 1
    return 0 if len(columns) == 42 else None


def solve(game, state, known):
    """(points, turns) for the player who moved into a state, counting that move. Winners hurry, and losers delay."""
    key = tuple(state)
    if key not in known:
        if is_over(game, state):
            known[key] = int(batch(game).results(state[None].copy())[0]), 1
        else:
            replies = [solve(game, after, known) for _, after in successors(game, state, 0)]
            points, turns = max(replies, key=lambda reply: (reply[0], -reply[0] * reply[1]))
            known[key] = -points, turns + 1
    return known[key]
