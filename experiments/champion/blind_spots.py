"""Search for positions that a network misvalues: `python -m experiments.champion.blind_spots CHECKPOINT SEED FILE`.

The search is MAP-Elites (Mouret and Clune, 2015). Positions are sorted into cells by a few features, each cell keeps
its most misvalued ones, and new positions are mutations of those. So it ends with many families, and not with one. A
position's error is the network's equity less that of its own short rollouts. What it finds is added to the end of
FILE, which is for `td.starts`.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import rlgames
from experiments.families import has_contact, own_checkers
from rlgames.arrays import Boards, Doubles, Flags, Ints
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.board import BAR, CHECKERS, OFF, OPPONENT_BAR, OPPONENT_OFF, SLOTS
from rlgames.games.batch import batch
from rlgames.search.rollout import Rollouts
from rlgames.search.trained import FrozenNetwork
from rlgames.search.trials import TRIAL_PRUNING, Trials

GENERATIONS, CHILDREN = 60, 1_000
KEPT = 4  # positions in a cell
FIRST_GAMES = 200  # whose positions the search starts from
TRIALS, PLIES = 2, 16  # of a rollout
LEAST_ERROR = 0.1  # of a position that is kept, by a second rollout
MOST_SENT_BACK = 3  # checkers on the bar, or out of home once a side bears off. Unbounded, the search finds only freaks
HOME_POINTS = 6


def checkers_of(boards: Boards) -> Ints:
    """[n, side, checker]: each checker's distance from home, in rising order. The side on roll comes first."""
    counts = np.stack([own_checkers(boards), own_checkers(batch(GAME).positions_after(boards))], axis=1)
    return np.repeat(np.tile(np.arange(BAR + 1), 2 * len(boards)), counts.ravel()).reshape(-1, 2, CHECKERS)


def _counts(checkers: Ints) -> Ints:
    """[n, side, distance from home]."""
    counts: Ints = (checkers[..., None] == np.arange(BAR + 1)).sum(axis=2)
    return counts


def _could_arise(checkers: Ints) -> Flags:
    bears_off = (checkers == OFF).any(axis=2, keepdims=True)
    were_sent_back = (checkers == BAR) | (bears_off & (checkers > HOME_POINTS))
    could_arise: Flags = (were_sent_back.sum(axis=2) <= MOST_SENT_BACK).all(axis=1)
    return could_arise


def boards_of(checkers: Ints) -> Boards:
    """The inverse of `checkers_of`. It leaves out freaks, races, and positions with both sides on one point."""
    checkers = checkers[_could_arise(checkers)]
    ours, theirs = _counts(checkers).swapaxes(0, 1)
    boards = np.zeros((len(checkers), SLOTS), np.int8)
    boards[:, : BAR + 1] = ours
    boards[:, 1:BAR] -= theirs[:, BAR - 1 : 0 : -1]
    boards[:, OPPONENT_BAR], boards[:, OPPONENT_OFF] = -theirs[:, BAR], -theirs[:, OFF]
    boards = boards[~(ours[:, 1:BAR] * theirs[:, BAR - 1 : 0 : -1]).any(axis=1)]
    return boards[has_contact(boards)]


def cells_of(boards: Boards) -> Ints:
    """[n, features]: coarsely, each side's pips, checkers off, and the strength and place of its best block."""
    checkers = checkers_of(boards)
    blocks = sliding_window_view(_counts(checkers)[..., 1:BAR] >= 2, 6, axis=2).sum(axis=3)
    is_strong = blocks.max(axis=2) >= 4
    features = [
        checkers.sum(axis=2) // 50,
        np.digitize((checkers == OFF).sum(axis=2), [1, 6, 11]),
        np.digitize(blocks.max(axis=2), [4, 6]),
        is_strong * (blocks.argmax(axis=2) // 5),
    ]
    return np.concatenate(features, axis=1)


def mutated(parents: Boards, random: np.random.Generator) -> Boards:
    """In each child, some neighbouring checkers of one side are shifted, set in pairs, or taken from another parent."""
    children, donors = (checkers_of(random.choice(parents, CHILDREN)) for _ in range(2))
    for child, donor in zip(children, donors, strict=True):
        side, (first, last) = random.integers(2), np.sort(random.choice(CHECKERS + 1, 2, replace=False))
        shifted = child[side, first:last] + random.integers(-8, 9)
        in_pairs = random.integers(1, BAR) + np.arange(last - first) // 2
        child[side, first:last] = random.choice([shifted, in_pairs, donor[side, first:last]]).clip(OFF, BAR)
    return boards_of(children)


def errors_of(network: FrozenNetwork, boards: Boards, trials: int, random: np.random.Generator) -> Doubles:
    rollouts = Rollouts(Trials(network.evaluator.pruned(TRIAL_PRUNING), truncate=PLIES, luck=True), trials)
    outcomes, _ = rollouts.of_positions(boards, random.integers(2**62, size=len(boards)))
    errors: Doubles = np.abs(network.equity(boards) - GAME.outcomes.equity(outcomes))
    return errors


def worst_of_each_cell(boards: Boards, errors: Doubles, count: int) -> Ints:
    """The rows of up to so many different positions from each cell."""
    rows = np.unique(boards, axis=0, return_index=True)[1]
    cells = np.unique(cells_of(boards[rows]), axis=0, return_inverse=True)[1]
    order = np.lexsort((-errors[rows], cells))
    places = np.arange(len(rows)) - np.searchsorted(cells[order], cells[order])
    worst: Ints = rows[order][places < count]
    return worst


def blind_spots(network: FrozenNetwork, random: np.random.Generator) -> Boards:
    played = rlgames.self_play(network, FIRST_GAMES).states
    elites = played[has_contact(played)]
    errors = np.zeros(len(elites))
    for generation in range(GENERATIONS):
        children = mutated(elites[worst_of_each_cell(elites, errors, 1)], random)
        boards = np.concatenate([elites, children])
        errors = np.concatenate([errors, errors_of(network, children, TRIALS, random)])
        kept = worst_of_each_cell(boards, errors, KEPT)
        elites, errors = boards[kept], errors[kept]
        print(
            f"generation {generation}: {len(elites):,} positions, with a mean error of {errors.mean():.3f}", flush=True
        )
    return elites[errors_of(network, elites, 2 * TRIALS, random) > LEAST_ERROR]


def main(checkpoint: str, seed: int, path: Path) -> None:
    assert GAME.identify
    boards = blind_spots(rlgames.load(checkpoint), np.random.default_rng(seed))
    with path.open("a") as file:
        print(
            f"# Blind spots of {Path(checkpoint).stem}, with seed {seed}",
            *map(GAME.identify, boards),
            sep="\n",
            file=file,
        )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
