"""Whether intervals and error rates hold where that is hard."""

import json
import statistics
from itertools import product

from experiments.intervals import stopping
from experiments.intervals.luck import luck
from experiments.intervals.reports import coverage, verdicts
from experiments.intervals.simulation import elo_coverage, share_missing, short_estimates
from experiments.results_page import main
from experiments.study import RUNS, run, sized, table
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.results import join, money_cubes, points_a_game
from rlgames.evaluation.series.chunks import Entry
from rlgames.evaluation.series.stopping import SequentialTest
from rlgames.games import load_game
from rlgames.games.stakes import CUBE_LIMIT

SERIES = 1000
MATCHES = 2000
_STOPPED_MATCHES = (
    f"Each row has {MATCHES:,} simulated matches, so a share near 5% or 95% is good to ±1 point. A game is worth 1, 2 "
    "or 3 points, about as often as in backgammon. The rule can look after each chunk of pairs: a slow player's chunk "
    "has 4, and a quick one's 256."
)


def _long_series(name: str, *words: str) -> Scores:
    run(f"intervals/{name}", "evaluate", *words, resumable=True)
    lines = (RUNS / "intervals" / name / "chunks.jsonl").read_bytes().splitlines()[1:]
    return join(Entry.from_dict(json.loads(line)).found for line in lines)


def _networks(player: str, opponent: str) -> tuple[str, ...]:
    return f"player.checkpoint={player}", "opponent=network", f"opponent.checkpoint={opponent}"


def cube() -> str:
    """How often ppg gets an interval in money play, and how often that misses."""
    game, lines = load_game("backgammon"), []
    checkpoints = {name: name for name in ("best_1", "best_1_formula", "novice")}
    for games in (2000, 20_000):
        words = (f"games={games}", "model.hidden=[32]", "eval.opponents=[]")
        checkpoints[f"{games:,} games"] = run(f"intervals/trained-{games}", "train", *words)["checkpoint"]
    pairings = [("best_1", "best_1_formula"), ("best_1", "novice"), ("best_1", "20,000 games")]
    pairings += [("novice", "20,000 games"), ("novice", "2,000 games")]
    for adjusted, length in ((False, 20_000), (True, 3000)):  # judging luck is slow
        for number in (0, 3) if adjusted else range(len(pairings)):
            player, opponent = pairings[number]
            words = (*_networks(checkpoints[player], checkpoints[opponent]), *["luck=true", "judge=novice"] * adjusted)
            scores = _long_series(f"money-{length}-{number}", *words, "cube=true", f"games={length}")
            cubes, truth = money_cubes(scores), points_a_game(scores, game, adjusted).values.mean()
            line = {
                "player": player,
                "opponent": opponent,
                "long series": f"{length:,}" + ", luck-adjusted" * adjusted,
                "redoubles followed by another": f"{cubes.followed / max(cubes.redoubles, 1):.0%}",
                "at the limit": cubes.games_by_cube.get(CUBE_LIMIT, 0),
            }
            for games in (20, 100, 400, 2000, 10_000):
                found = short_estimates(scores, game, games, sized(SERIES, 1), adjusted)
                given = [each for each in found if each.is_bounded]
                misses = sum(not each.low <= truth <= each.high for each in given)
                line[f"{games:,} games"] = f"{misses} of {len(given):,}" if given else "none"
            lines.append(line)
    return (
        f"Each cell draws {SERIES:,} series from the pairs of a long one, whose mean is the truth. It has how many "
        "intervals miss, of those that were given. That should be about one in twenty. "
        "Games that are too rare for the long series to hold are not in the truth. An "
        f"opponent that is named by its games is a network of 32 units after so many of training. The rule was chosen "
        f"with these series in view.\n\n{table(lines)}"
    )


def repeats() -> str:
    """How often the interval of ppg holds the mean over all openings, in games without dice."""
    lines = []
    cases = {
        ("tic_tac_toe", "random", 0): ("opponent=random",),
        **{("tic_tac_toe", "a weak network", turns): () for turns in (1, 2, 3)},
        **{("connect_four", "a weak network", turns): () for turns in (2, 6)},
    }
    for (name, opponent, turns), words in cases.items():
        weak = run(f"intervals/{name}", "train", f"game={name}", "games=1000", "eval.opponents=[]", "eval.exact=false")
        players = words or _networks("best", weak["checkpoint"])
        scores = _long_series(f"{name}-{turns}", f"game={name}", *players, f"random_turns={turns}", "games=40000")
        line = {"game": name, "best against": opponent, "random_turns": turns}
        line["different games"] = f"{scores.different_games:,}"
        for games in (40, 400, 4000):
            found = short_estimates(scores, load_game(name), games, sized(SERIES, 1))
            margin = statistics.median(each.margin for each in found)
            line[f"{games:,} games"] = f"{1 - share_missing(found, scores.points.mean()):.1%}, ±{margin:.3f}"
        lines.append(line)
    return (
        f"Each cell draws {SERIES:,} series from the pairs of one of 40,000 games, whose mean is the truth. It has the "
        "share of intervals that hold it, and their median half width. Where games repeat, the intervals stop "
        f"shrinking and so err on the safe side.\n\n{table(lines)}"
    )


def elo() -> str:
    """How often an Elo interval holds the true rating, in simulated tournaments."""
    fields = [(200, 50, -50, -200), (880, 0), (1300, 0), (900, 850, 0, -50), (300, 200, 100, 0, -100, -900)]
    lines = [
        {"true ratings": ", ".join(map(str, truth))}
        | {f"{2 * pairs} games": f"{elo_coverage(truth, pairs, 0.5, sized(SERIES, 1)):.1%}" for pairs in (5, 20, 200)}
        for truth in fields
    ]
    return (
        f"Each cell has {SERIES:,} tournaments with so many games a pairing. In half of the games, all pairings share "
        f"their luck. Wide gaps often give a whitewash, and so an open interval.\n\n{table(lines)}"
    )


def width() -> str:
    """The coverage of an interval under `half_width`."""
    lines = []
    for lead, (half_width, chunk) in product((0.0, 0.6, 1.25), ((0.3, 4), (0.1, 4), (0.02, 256))):
        games, estimates = zip(*stopping.by_width(lead, half_width, chunk, sized(MATCHES, 1)), strict=True)
        line = {
            "true ppg": lead,
            "half_width": half_width,
            "chunk": chunk,
            "mean games": f"{statistics.fmean(games):,.0f}",
        }
        lines.append(line | {"coverage": f"{stopping.coverage(estimates, lead):.1%}"})
    return f"{_STOPPED_MATCHES}\n\n{table(lines)}"


def test() -> str:
    """The verdicts and intervals of `better_by`, at an error rate of 5%."""
    lines = []
    for (better_by, chunk), share in product(((0.2, 4), (0.05, 256)), (-1, 0, 0.5, 1, 2)):
        lead = share * better_by
        games, found, reported, ordinary = zip(
            *stopping.by_test(lead, SequentialTest(better_by, 0.05), chunk, sized(MATCHES, 1)), strict=True
        )
        lines.append(
            {
                "better_by": better_by,
                "chunk": chunk,
                "true ppg": f"{lead:g}",
                "mean games": f"{statistics.fmean(games):,.0f}",
                "found better": f"{found.count('better') / len(found):.1%}",
                "coverage": f"{stopping.coverage(reported, lead):.1%}",
                "coverage without widening": f"{stopping.coverage(ordinary, lead):.1%}",
            }
        )
    promise = "The test promises at most 5% at a lead of 0, and at least 95% at `better_by`."
    return f"{_STOPPED_MATCHES} {promise}\n\n{table(lines)}"


main(__file__, luck, cube, repeats, elo, width, test, coverage, verdicts)
