"""Whether error rates and intervals hold when a match ends as soon as its answer is known."""

from itertools import product
from statistics import fmean

from experiments.stopping.simulation import by_test, by_width, coverage
from experiments.study import main, table
from rlgames.evaluation.series.stopping import SequentialTest

COUNT = 2000
_METHOD = (
    f"Each row has {COUNT:,} simulated matches, so a share near 5% or 95% is good to ±1 point. A game is worth 1, 2 "
    "or 3 points, about as often as in backgammon. The rule can look after each chunk of pairs: a slow player's chunk "
    "has 4, and a quick one's 256."
)


def width() -> str:
    """The coverage of an interval under `half_width`."""
    lines = []
    for lead, (half_width, chunk) in product((0.0, 0.6, 1.25), ((0.3, 4), (0.1, 4), (0.02, 256))):
        games, estimates = zip(*by_width(lead, half_width, chunk, COUNT), strict=True)
        line = {"true ppg": lead, "half_width": half_width, "chunk": chunk, "mean games": f"{fmean(games):,.0f}"}
        lines.append(line | {"coverage": f"{coverage(estimates, lead):.1%}"})
    return f"{_METHOD}\n\n{table(lines)}"


def test() -> str:
    """The verdicts and intervals of `better_by`, at an error rate of 5%."""
    lines = []
    for (better_by, chunk), share in product(((0.2, 4), (0.05, 256)), (-1, 0, 0.5, 1, 2)):
        lead = share * better_by
        games, verdicts, reported, ordinary = zip(
            *by_test(lead, SequentialTest(better_by, 0.05), chunk, COUNT), strict=True
        )
        lines.append(
            {
                "better_by": better_by,
                "chunk": chunk,
                "true ppg": f"{lead:g}",
                "mean games": f"{fmean(games):,.0f}",
                "found better": f"{verdicts.count('better') / COUNT:.1%}",
                "coverage": f"{coverage(reported, lead):.1%}",
                "coverage without widening": f"{coverage(ordinary, lead):.1%}",
            }
        )
    return f"{_METHOD} The test promises at most 5% at a lead of 0, and at least 95% at `better_by`.\n\n{table(lines)}"


main(__file__, width, test)
