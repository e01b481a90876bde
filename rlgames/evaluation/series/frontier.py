"""Which rows of a comparison may be told apart: the frontier of strength against cost, and tiers of strength.

Being within noise is not transitive: A may be within noise of B, and B of C, while C clearly beats A. So both functions
ask for a clear lead over every row that they rank lower, and never only over a neighbour.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise, product
from typing import TypeAlias

Leads: TypeAlias = Collection[tuple[str, str]]  # (stronger, weaker), for each pair of rows that differ beyond noise


def frontier(costs: Mapping[str, float], leads: Leads) -> list[str]:
    """The rows that clearly beat every other row that costs no more, cheapest first."""
    return [
        row
        for row in sorted(costs, key=costs.__getitem__)
        if all((row, other) in leads for other in costs if other != row and costs[other] <= costs[row])
    ]


def tiers(strengths: Mapping[str, float], leads: Leads) -> list[list[str]]:
    """The rows in as many tiers as possible, weakest first, such that each clearly beats all rows of lower tiers."""
    rows = sorted(strengths, key=strengths.__getitem__)
    cuts = [cut for cut in range(len(rows) + 1) if all(pair in leads for pair in product(rows[cut:], rows[:cut]))]
    return [rows[start:end] for start, end in pairwise(cuts)]
