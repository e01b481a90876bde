"""How far the champion's values are from rollouts, on positions from elsewhere.

RLGAMES_ROLLED_OUT names a JSON Lines file for `values`. Each row has a `position`, its cubeless `equity` for the side
on roll, and a `class`. RLGAMES_SNAKES names a file of Position IDs for `snakes`.
"""

import json
import math

import numpy as np

import rlgames
from experiments.study import outside, sized, table
from rlgames.games.backgammon import GAME, Position
from rlgames.inputs import read_text
from rlgames.players import Network
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import points
from rlgames.search.rollout import Rollouts
from rlgames.search.trials import CYCLE, TRIAL_PRUNING, Trials
from rlgames.stats import Estimate, mean_estimate

_MARGIN = 0.02  # of what a network earns from a snake
_ROLLOUTS_AT_ONCE = 16


def values() -> str:
    """Mean absolute error in cubeless equity, against Open Sage's rollouts."""
    path = outside("RLGAMES_ROLLED_OUT", "a file of rolled-out positions")
    rows = list(map(json.loads, path.read_bytes().splitlines()))
    lines = []
    for kind in dict.fromkeys(row["class"] for row in rows):
        wanted = [row for row in rows if row["class"] == kind]
        positions, true = [Position.parse(row["position"]) for row in wanted], [row["equity"] for row in wanted]
        line = {"class": kind, "positions": f"{len(wanted):,}"}
        for name in ("best", "best_1"):
            errors = np.abs(rlgames.load(name).equity(positions) - true)
            line[name] = f"{errors.mean():.3f}"
        lines.append(line)
    return (
        f"{table(lines)}\n\nAll at 0 plies. The rollouts are from the Open Sage project, and are good to about "
        "0.006. They are not in this repository, and played no part in training or choosing a network. Many positions "
        "come from the same game, and the file does not say which, so there is no interval."
    )


def earned(checkpoint: str, position: Position, margin: float, random: np.random.Generator) -> Estimate:
    """The cubeless equity of the side on roll, when the network plays both sides to the end, to within this margin.

    The `network` player makes the moves, since a rollout's shorter shortlist misses good ones in rare positions. The
    trials of one rollout are stratified, so the interval is over independent rollouts.
    """
    player = Network(checkpoint)
    loaded = LoadedPlayers.prepare(GAME, [player])
    trials = Trials(loaded.evaluators[checkpoint].pruned(TRIAL_PRUNING), luck=True, base=player.open(loaded).choose)
    rollouts = Rollouts(trials, sized(CYCLE, 1))
    boards, equities = np.tile(position.board, (_ROLLOUTS_AT_ONCE, 1)), []
    while True:
        outcomes, cut_off = rollouts.of_positions(boards, random.integers(2**62, size=len(boards)))
        if cut_off:
            raise SystemExit(f"a game from {position.id} reached the turn limit, and so has no result")
        equities += GAME.outcomes.equity(outcomes).tolist()
        if (estimate := mean_estimate(equities, -3, 3)).margin <= margin:
            return estimate


def snakes() -> str:
    """What `best` expects from each snake, beside what it earns against itself."""
    ids = read_text(outside("RLGAMES_SNAKES", "a file of Position IDs"), megabytes=1).split()
    network, random, lines, errors = rlgames.load("best"), np.random.default_rng(3007), [], []
    for number, position in enumerate(map(Position.parse, ids), 1):
        [value], result = network.equity([position]), earned("best", position, sized(_MARGIN, math.inf), random)
        errors.append(abs(value - result.mean))
        lines.append({"snake": number, "its value": f"{value:+.3f}", "what it earns": points(result)})
    return (
        f"{table(lines)}\n\nThe mean absolute error is **{np.mean(errors):.3f}**. The `network` player plays each "
        f"snake to the end, cubeless, until the luck-adjusted interval is ±{_MARGIN}. The positions are from Open "
        "Sage's benchmark. They are not in this repository, and played no part in training or choosing a network."
    )
