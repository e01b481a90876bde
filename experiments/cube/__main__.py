"""The doubling cube, match play and reviews. It needs GNU Backgammon. Run `review` while nothing else runs.

RLGAMES_REFERENCE names a folder with larger files of the names in tests/data, and RLGAMES_MATCHES one of match files.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from experiments.cube.makehyper import equities_with_its_fault
from experiments.cube.reviews import review
from experiments.study import RUNS, SEEDS, main, ppg, rate, run, table
from rlgames.evaluation.cube_scores import RESULTS
from rlgames.evaluation.match import Scores
from rlgames.evaluation.measures import points_a_game
from rlgames.evaluation.summary import join
from rlgames.evaluation.work import Entry
from rlgames.games.backgammon import GAME
from rlgames.games.batch import batch
from rlgames.games.stakes import CUBES
from rlgames.models.checkpoint import find_checkpoint, stored_weights
from rlgames.players import Perfect
from rlgames.players.arena import Arena
from rlgames.reporting.terminal import duration, loss_text, percent
from rlgames.search.graph import graph
from rlgames.search.match_equities import match_equities
from rlgames.search.tables import cube_table_of
from rlgames.stats import Estimate, rate_estimate

REFERENCE = Path(os.environ.get("RLGAMES_REFERENCE", "tests/data"))
KAZAROSS = "/usr/share/gnubg/met/Kazaross-XG2.xml"
DEEP = ("player=lookahead", "player.prune=true")
AGAINST_GNUBG = ("opponent=gnubg", "luck=true", "seed=16")
COLUMNS = ("owned", "centred", "centred_jacoby", "opponent_owns")


def decisions() -> str:
    """Close cube decisions, as GNU Backgammon judges them at 2 plies."""
    players = {
        "best, 0 plies": (),
        "best_formula, 0 plies": ("player.checkpoint=best_formula",),
        "best with the Kazaross XG2 table": (f"match_equities={KAZAROSS}",),
        "best, 2 plies, pruned": DEEP,
        "GNU Backgammon, 0 plies": ("player=gnubg",),
    }
    lines = []
    for number, (name, words) in enumerate(players.items()):
        marks = run(f"cube/decisions-{number}", "grade", f"positions={REFERENCE}/cube_decisions.jsonl", *words)
        classes = {**marks["classes"], "all": marks}
        lines.append(
            {"player": name} | {key: loss_text(Estimate(**each["mean_loss"])) for key, each in classes.items()}
        )
    apart = abs(match_equities(None).table - match_equities(KAZAROSS).table)
    return (
        f"The mean loss in {marks['decisions']:,} rows: the doubler's and the taker's together.\n\n{table(lines)}\n\n"
        f"The judge uses the Kazaross XG2 table. Ours differs from it by at most {apart[:, :8, :8].max():.3f} up to 7 "
        f"points, and {apart.max():.3f} up to 25."
    )


def _against_gnubg(name: str, words: tuple[str, ...], money_width: float, match_width: float) -> str:
    def play(part: str, *stakes: str) -> dict[str, Any]:
        return run(f"cube/{name}-{part}", "evaluate", *words, *AGAINST_GNUBG, *stakes, resumable=True)

    lines = []
    for part, stakes, rules in (("money", "no Jacoby rule", ()), ("jacoby", "the Jacoby rule", ("jacoby=true",))):
        money = play(part, "cube=true", *rules, f"half_width={money_width}")
        lines.append(
            {
                "stakes": f"money, with {stakes}",
                "played": f"{money['games']:,} games",
                "luck-adjusted": f"{ppg(money['adjusted']['ppg'])} ppg",
                "raw": ppg(money["ppg"]),
            }
        )
    match = play("match", "match_length=7", f"half_width={match_width}")
    lines.append(
        {
            "stakes": "7-point matches",
            "played": f"{match['matches']:,} matches",
            "luck-adjusted": f"{rate(match['adjusted']['match_win_rate'])} won",
            "raw": rate(match["match_win_rate"]),
        }
    )
    return table(lines)


def gnubg() -> str:
    """`best` against GNU Backgammon, both at 0 plies."""
    return _against_gnubg("plain", (), 0.01, 0.005)


def deep() -> str:
    """`best` at 2 plies, pruned, against GNU Backgammon at 0 plies."""
    return _against_gnubg("deep", DEEP, 0.02, 0.01)


def solver() -> str:
    """Hypergammon with the cube, beside GNU Backgammon's solver."""
    rows, lines = list(map(json.loads, (REFERENCE / "hypergammon.jsonl").read_bytes().splitlines())), []
    for checkers in (1, 2):
        arena = Arena.prepare(f"hypergammon_{checkers}", [Perfect()]).with_cube(match_equities(None))
        wanted = [row for row in rows if row["checkers"] == checkers]
        after = batch(arena.game).afterstates_of(np.array([arena.game.parse(row["position"]).state for row in wanted]))
        theirs, true = np.array([[row[key] for key in COLUMNS] for row in wanted]), cube_table_of(arena.game)
        for name, equities in (("ours", true), ("ours with its fault", equities_with_its_fault(arena.game, true))):
            found = equities[graph(arena.game).nodes_of(after)]
            apart = abs(found - theirs)
            line = {
                "solver": name,
                "checkers": checkers,
                "rows": len(wanted),
                "over 0.0002": (apart > 2e-4).any(axis=1).sum(),
            }
            lines.append(
                line
                | {key.replace("_", " "): f"{each:.6f}" for key, each in zip(COLUMNS, apart.max(axis=0), strict=True)}
            )
    impossible = [
        ((each[:, 0] < each[:, 1] - 1e-5) | (each[:, 1] < each[:, 3] - 1e-5)).sum() for each in (theirs, true)
    ]
    return f"""The largest difference from `makehyper`'s equities, for each state of the cube.

{table(lines)}

`makehyper` 1.07 has a fault: after a roll that cannot be played, an owned cube changes sides, and the opponent may
not double on that turn. So {impossible[0]} of its two-checker rows say that a side does better with less access
to the cube, which cannot be. Our whole table has {impossible[1]} such rows."""


def learnt() -> str:
    """The learnt cube against Janowski's formula."""
    game, lines = "game=hypergammon_2", []
    for seed in SEEDS:
        words = (game, "minutes=1", "eval.exact=true", f"seed={seed}")
        plain = run(f"hypergammon/hypergammon_2-{seed}", "train", *words)
        cube = run(
            f"cube/learnt-{seed}", "train", game, "algorithm=cube", f"init={plain['checkpoint']}", f"seed={seed}"
        )
        line = {"seed": seed, "cubeless": f"{plain['exact'][-1]['loss']:.4f}"}
        for name, trained in (("formula", plain), ("learnt", cube)):
            words = (game, f"player.checkpoint={trained['checkpoint']}", "opponent=perfect", "cube=true", "exact=true")
            line[name] = f"{-run(f'cube/exact-{name}-{seed}', 'evaluate', *words)['ppg']['mean']:.4f}"
        lines.append(line | {"CPU time for the cube": duration(cube["cpu_seconds"])})
    progress = stored_weights(find_checkpoint("best_cube"))[1]["progress"]
    words = (
        "opponent=network",
        "opponent.checkpoint=best_formula",
        "judge=best_formula",
        "cube=true",
        "luck=true",
        "half_width=0.005",
    )
    match = run("cube/learnt-match", "evaluate", *words, "seed=16", resumable=True)
    return f"""In `hypergammon_2`, the exact points per game that a network from one minute of training loses against
`perfect`, in money play with no Jacoby rule:

{table(lines)}

In backgammon, `best` learnt its cube in {progress["games"]:,} games,
and {duration(progress["cpu_seconds"])} of CPU time.
Against itself with the formula it scored **{ppg(match["adjusted"]["ppg"])} ppg**, luck-adjusted,
in {match["games"]:,} games."""


def _scores(name: str) -> Scores:
    lines = (RUNS / name / "chunks.jsonl").read_bytes().splitlines()[1:]
    return join(Entry.from_dict(json.loads(line)).found for line in lines)


def _of_pairs(scores: Scores, pairs: np.ndarray) -> Scores:
    """Of money games, each of which shows its cube by its points."""
    results = scores.cube.results[pairs]
    cubes = scores.points[pairs] // (results @ RESULTS)
    cube = scores.cube._replace(results=results, final_cubes=(cubes[..., None] == CUBES).sum(axis=(0, 1)))
    return scores._replace(points=scores.points[pairs], luck=scores.luck[pairs], cube=cube)


def coverage() -> str:
    """How often the interval of ppg holds the truth, when a few games end on a high cube."""
    random, lines = np.random.default_rng(0), []
    words = ("player.checkpoint=best", "opponent=network", "opponent.checkpoint=novice", "cube=true", "luck=true")
    results = {"cube/uneven": run("cube/uneven", "evaluate", *words, "judge=novice", "games=20000", resumable=True)}
    words = (*AGAINST_GNUBG, "cube=true", "half_width=0.01")
    results["cube/plain-money"] = run("cube/plain-money", "evaluate", *words, resumable=True)
    for (name, result), opponent in zip(results.items(), ("novice", "GNU Backgammon"), strict=True):
        high = sum(games for cube, games in result["cube"]["final_cubes"].items() if int(cube) >= 8) / result["games"]
        scores = _scores(name)
        for adjusted in (False, True):
            truth = points_a_game(scores, GAME, adjusted).values.mean()
            line = {
                "best against": opponent,
                "cube of 8 or more": f"{high:.1%}",
                "luck-adjusted": ("no", "yes")[adjusted],
            }
            for games in (20, 200, 2000):
                draws = (_of_pairs(scores, random.integers(len(scores.points), size=games // 2)) for _ in range(2000))
                short = (points_a_game(each, GAME, adjusted).estimate() for each in draws)
                line[f"{games:,} games"] = percent(rate_estimate([each.low <= truth <= each.high for each in short]))
            lines.append(line)
    return f"Each cell draws 2,000 series from the pairs of one long one, whose mean is the truth.\n\n{table(lines)}"


main(__file__, decisions, gnubg, deep, solver, learnt, coverage, review)
