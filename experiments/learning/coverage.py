"""How often the intervals of `rlgames report` hold the truth, by simulation."""

import numpy as np

from experiments.study import table
from rlgames.evaluation.matches.measures import raw_spread
from rlgames.stats import mean_estimate, pooled_estimate

TRIALS = 2000
POINTS = np.array([3, 2, 1, -1, -2, -3])
EVEN, WEAK = np.array([0.01, 0.12, 0.37, 0.37, 0.12, 0.01]), np.array([0, 0, 0.01, 0.09, 0.4, 0.5])
SIZES = {"20": [20] * 5, "4,000": [4000] * 5, "2 and 2,000 in turn": [2, 2000, 2, 2000, 2]}


def _covered(chances: np.ndarray, spread: float, games: list[int], random: np.random.Generator) -> bool:
    """Each seed's strength is shifted at random. One seed's interval is for that seed's own strength."""
    shifts = random.normal(0, spread, len(games))
    matches = [
        mean_estimate(random.choice(POINTS, (count // 2, 2), p=chances).mean(axis=1) + shift, -3, 3, raw_spread(3))
        for count, shift in zip(games, shifts, strict=True)
    ]
    pooled = pooled_estimate(matches, games, -3, 3)
    return bool(pooled.low <= chances @ POINTS + (shifts[0] if len(games) == 1 else 0) <= pooled.high)


def coverage() -> str:
    """The coverage of a report's 95% intervals."""
    random, lines = np.random.default_rng(0), []
    for player, chances in (("even", EVEN), ("untrained", WEAK)):
        for spread in (0, 0.05, 0.2):
            for name, games in SIZES.items():
                line = {"player": player, "deviation between seeds": spread, "games a match": name}
                for seeds in (1, 2, 3, 5):
                    held = sum(_covered(chances, spread, games[:seeds], random) for _ in range(TRIALS))
                    line[f"{seeds} seed{'s' * (seeds > 1)}"] = f"{held / TRIALS:.1%}"
                lines.append(line)
    return (
        f"The share of {TRIALS:,} simulated reports whose interval for ppg holds the truth, to ±1 point. The truth "
        "is the mean over all possible seeds, or with one seed that seed's own strength. An untrained player's "
        f"results are skewed: it loses nearly every game.\n\n{table(lines)}"
    )
