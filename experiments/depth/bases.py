"""Tesauro and Galperin's experiment: by how much a rollout cuts the error of the base player that plays its trials."""

from collections.abc import Iterator

import numpy as np

from experiments.benchmark.graded import Sheet, benchmark
from experiments.study import sized, table
from rlgames.arrays import Doubles
from rlgames.players import Network, Player, Pubeval, Random, Rollout
from rlgames.reporting.terminal import pr_text

DECISIONS, TRIALS = 400, (1296, 10_368)
_RATIOS = np.geomspace(0.1, 100, 700)  # among which an interval's ends are sought


def _pairs() -> Iterator[tuple[str, Player, Rollout]]:
    """Each base's name, the base, and a rollout of it."""
    novice = Network("novice")
    for trials in sized(TRIALS, (2,)):
        yield "random", Random(), Rollout(base=Random(), trials=trials)
        yield "linear: pubeval", Pubeval(), Rollout(base=Pubeval(), trials=trials)
        yield "neural: novice", novice, Rollout(base=novice, trials=trials, truncate=None, luck=False, window=None)
    yield "novice, by the default rollout", novice, Rollout("novice")


def _ratio(sheet: Sheet, before: Doubles, after: Doubles) -> str:
    """Fieller's interval: the ratios r for which `before` less r times `after` is within noise of 0."""
    gaps = [sheet.difference(before, ratio * after) for ratio in _RATIOS]
    likely = _RATIOS[[gap.low <= 0 <= gap.high for gap in gaps]]
    if not len(likely) or likely[-1] == _RATIOS[-1]:
        return "unbounded"
    return f"{sheet.pr(before).mean / sheet.pr(after).mean:.1f} [{likely[0]:.1f}, {likely[-1]:.1f}]"


def bases() -> str:
    """The PR of a random, a linear and a neural player, alone and as the base of a rollout."""
    sheet, lines = benchmark(DECISIONS), []
    for name, base, rollout in _pairs():
        graded = sheet.grade(rollout)
        before, after = sheet.losses_of(base), sheet.losses(graded.choices)
        lines.append(
            {
                "base": name,
                "trials": f"{rollout.trials:,}",
                "PR alone": pr_text(sheet.pr(before)),
                "PR rolled out": pr_text(sheet.pr(after)),
                "times less error": _ratio(sheet, before, after),
                "CPU ms a decision": f"{graded.milliseconds:,.0f}",
            }
        )
    return f"""{table(lines)}

On the benchmark's first {len(sheet.rows):,} decisions. In all rows but the last, the trials are played to
the end with their luck left in, and a candidate is dropped once it is clearly behind. The candidates are the base's
best {Rollout.candidates} moves, and all moves for `random`."""
