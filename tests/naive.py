"""Slow, obvious twins of the kernels. A side is its 25 counts: its own points 1 to 24, then its bar."""

import numpy as np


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
