"""How often `rlgames report` calls one of two equal settings better, by simulation."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from experiments.study import table
from rlgames.arrays import Doubles
from rlgames.evaluation.history import History, PastMatch
from rlgames.stats import Estimate
from rlgames.storage.baseline import difference_columns
from rlgames.storage.run_groups import Group, Run

TRIALS = 2000
GAMES, ERROR = 1000, 0.04  # of a match, and the standard error of its ppg
SEEDS = ((1, 1), (1, 10), (2, 2), (2, 10), (3, 3), (3, 5), (3, 10), (5, 5))
STRENGTHS: dict[str, Callable[[np.random.Generator, int], Doubles]] = {
    "normal, with a deviation of 0.3": lambda random, seeds: random.normal(0, 0.3, seeds),
    "a quarter start late": lambda random, seeds: random.normal(-0.7 * (random.random(seeds) < 0.25), 0.05),
    "half start late": lambda random, seeds: random.normal(-0.7 * (random.random(seeds) < 0.5), 0.05),
}


def _group(strengths: Doubles, random: np.random.Generator) -> Group:
    results = [Estimate(mean, mean - 1.96 * ERROR, mean + 1.96 * ERROR) for mean in random.normal(strengths, ERROR)]
    return Group({}, [Run(Path(), 0, {}, History(), [PastMatch("", 0, 0, GAMES, each, each)]) for each in results])


def verdicts() -> str:
    """False verdicts of a report."""
    random, lines = np.random.default_rng(0), []
    for name, strengths in STRENGTHS.items():
        line = {"the seeds' strengths": name}
        for seeds in SEEDS:
            false = 0
            for _ in range(TRIALS):
                columns = difference_columns(*(_group(strengths(random, count), random) for count in seeds))
                false += columns["difference_low"] > 0 or columns["difference_high"] < 0
            line[f"{seeds[0]} and {seeds[1]}"] = f"{false / TRIALS:.1%}"
        lines.append(line)
    return (
        f'The share of {TRIALS:,} simulated reports that say "better" or "worse" of two groups with the same settings, '
        "by the seeds in each group, to ±1 point. It should be 5% at most. A seed that starts late ends 0.7 ppg "
        f"behind the others, and each has a match of {GAMES:,} games.\n\n{table(lines)}"
    )
