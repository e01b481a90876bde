"""No line or colour of a comparison tells apart rows that are within noise."""

from dataclasses import replace
from itertools import combinations, pairwise
from math import inf

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rlgames.evaluation.matches.results import MatchResult, Sides
from rlgames.evaluation.series.differences import CompareResult, Difference, Row, frontier, tiers
from rlgames.players import Rollout
from rlgames.reporting.comparison_figures import heat_maps, strength_figure
from rlgames.stats import Estimate


def around(mean, margin):
    return Estimate(mean, mean - margin, mean + margin)


def comparison(means, margins, costs=None):
    """Rows 0, 1, ... of a grid with two columns, dearer in turn. `margins` is one for all pairs, or one for each."""
    pairs = list(combinations(range(len(means)), 2))
    margins = np.broadcast_to(margins, len(pairs)).tolist()
    rows = [
        Row(
            str(number),
            Rollout("best", 2 + number % 2, 36, number // 2),
            MatchResult(100, *[around(mean, max(margins))] * 7, *[Sides(cost, 0)] * 4, None),
        )
        for number, (mean, cost) in enumerate(zip(means, costs or range(1, len(means) + 1), strict=True))
    ]
    differences = [
        Difference(str(a), str(b), "games", 100, around(means[a] - means[b], margin))
        for (b, a), margin in zip(pairs, margins, strict=True)
    ]
    return CompareResult(rows, differences)


@st.composite
def comparisons(draw):
    count = draw(st.integers(2, 7))

    def several(values, size):
        return draw(st.lists(st.sampled_from(values), min_size=size, max_size=size))

    margins = several([0.5, 0.5, 1.5, 3.5, inf], count * (count - 1) // 2)
    return comparison(several(range(8), count), margins, several(range(5), count))


def on_frontier(result):
    return [record["on_frontier"] for record in result.row_records()]


def lines_of(result):
    """For each panel, the strengths that its frontier joins."""
    panels = strength_figure(result, "pubeval", True).axes
    return [list(line.get_ydata()) for axes in panels for line in axes.lines if line.get_label() == "frontier"]


def colours_of(result):
    image = heat_maps(result, "pubeval").axes[0].images[0]
    return [tuple(colour) for colour in image.to_rgba(image.get_array()).reshape(-1, 4)]


@given(comparisons())
def test_the_frontier_never_prefers_a_dearer_row_within_noise(result):
    costs, chosen = {row.label: row.cpu_seconds_a_game for row in result.rows}, {row.label for row in result.frontier}
    unproven = set()
    for each in result.differences:
        for row, other, lead in ((each.a, each.b, each.ppg.low), (each.b, each.a, -each.ppg.high)):
            if costs[other] <= costs[row] and lead <= 0:
                unproven.add(row)
        assert not (each.within_noise and {each.a, each.b} <= chosen)
    assert chosen == costs.keys() - unproven


@given(comparisons())
def test_rows_within_noise_share_a_tier_and_a_higher_tier_is_stronger(result):
    means = {row.label: row.result.ppg.mean for row in result.rows}
    ranked = tiers(means, result.clear_leads("games"))
    tier_of = {label: number for number, tier in enumerate(ranked) for label in tier}
    assert sorted(label for tier in ranked for label in tier) == sorted(means)
    for each in result.differences:
        step = tier_of[each.a] - tier_of[each.b]
        assert step == 0 if each.within_noise else step * each.ppg.mean >= 0
    doubts = [sorted((means[each.a], means[each.b])) for each in result.differences if each.within_noise]
    for tier in ranked:  # and none could be split further
        for weaker, stronger in pairwise(means[label] for label in tier):
            assert any(low <= weaker and stronger <= high for low, high in doubts)


@given(comparisons())
def test_the_cheapest_good_row_is_within_noise_of_the_best_and_no_cheaper_one_is(result):
    gaps, costs, good = result.against_best(), result.costs, result.cheapest_good.label
    assert max(gap.mean for gap in gaps.values()) == 0 <= gaps[good].high
    assert gaps[good].is_bounded
    assert all(gap.high < 0 or not gap.is_bounded for label, gap in gaps.items() if costs[label] < costs[good])


def test_a_chain_of_small_steps_is_not_cut():
    leads = {("c", "a"), ("d", "a"), ("d", "b"), ("d", "c")}  # b is within noise of both a and c
    order = {"a": 1, "b": 2, "c": 3, "d": 4}
    assert frontier(order, leads) == ["a", "d"]
    assert tiers(order, leads) == [["a", "b", "c"], ["d"]]


def test_one_ply_does_not_beat_two_by_noise():
    result = comparison([0.688, 0.696, 0.684], [0.038, 0.039, 0.033], [0.152, 9.1, 172])
    assert on_frontier(result) == [True, False, False]
    assert lines_of(result) == [[0.688]]


def test_a_heat_map_changes_colour_only_beyond_noise():
    assert len(set(colours_of(comparison([0.1, 0.12, 0.08, 0.11], 0.05)))) == 1
    weak, also_weak, middling, strong = colours_of(comparison([0.1, 0.12, 0.3, 0.5], 0.05))
    assert weak == also_weak
    assert sum(weak) > sum(middling) > sum(strong)


def test_a_correction_that_leaves_a_difference_within_noise_is_followed():
    result = comparison([0.0, 0.1], 0.09)
    corrected = replace(result, against_baseline=[Difference("0", "1", "games", 100, around(-0.1, 0.11))])
    assert (on_frontier(result), on_frontier(corrected)) == ([True, True], [True, False])


def test_each_panel_follows_its_own_differences_unless_the_games_contradict_them():
    result = comparison([0.0, 0.1], 0.2)
    sampled = Difference("1", "0", "decisions", 100, around(0.05, 0.01))
    assert lines_of(replace(result, differences=[*result.differences, sampled])) == [[0], [0, 0.05]]
    doubted = replace(sampled, contradicts_games=True)
    assert lines_of(replace(result, differences=[*result.differences, doubted])) == [[0], [0]]


def test_rows_without_intervals_are_drawn_and_not_told_apart():
    result = comparison([0.0, 5.0, -3.0, 9.0], inf)
    assert lines_of(result) == [[0]]
    assert len(set(colours_of(result))) == 1
    assert [text.get_text() for text in heat_maps(result, "x").axes[0].texts] == [
        "+0.000",
        "+5.000",
        "-3.000",
        "+9.000",
    ]
    figure = strength_figure(result, "x", True)
    figure.draw_without_rendering()
    assert np.isfinite(figure.axes[0].get_ylim()).all()
