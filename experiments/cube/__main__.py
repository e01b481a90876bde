"""The doubling cube, match play and reviews. It needs GNU Backgammon. Run `review` while nothing else runs.

RLGAMES_REFERENCE names a folder with larger files of the names in tests/data, and RLGAMES_MATCHES one of match files.
"""

import json
from typing import Any

import numpy as np

from experiments.cube.makehyper import equities_with_its_fault
from experiments.cube.reviews import review
from experiments.results_page import main
from experiments.study import ppg, rate, reference, run, seeds, sized, table
from rlgames.games.batch import batch
from rlgames.models.checkpoint import find_checkpoint, stored_weights
from rlgames.players import Perfect
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import duration, loss_text
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.graph import graph
from rlgames.search.tables import cube_table_of
from rlgames.stats import Estimate

AGAINST_GNUBG = ("opponent=gnubg", "luck=true", "seed=16")
COLUMNS = ("owned", "centred", "centred_jacoby", "opponent_owns")


def decisions() -> str:
    """Close cube decisions, as GNU Backgammon judges them at 2 plies."""
    players = {
        "best, 0 plies": (),
        "best_formula, 0 plies": ("player.checkpoint=best_formula",),
        "best with the computed table": ("match_equities=computed",),
        "best, 2 plies, pruned": ("player=lookahead",),
        "GNU Backgammon, 0 plies": ("player=gnubg",),
    }
    lines = []
    for number, (name, words) in enumerate(players.items()):
        marks = run(f"cube/decisions-{number}", "grade", f"positions={reference('cube_decisions.jsonl')}", *words)
        classes = {**marks["classes"], "all": marks}
        lines.append(
            {"player": name} | {key: loss_text(Estimate(**each["mean_loss"])) for key, each in classes.items()}
        )
    apart = abs(match_equities("computed").table - match_equities("kazaross_xg2").table)
    return (
        f"The mean loss in {marks['decisions']:,} rows: the doubler's and the taker's together.\n\n{table(lines)}\n\n"
        "The judge uses the Kazaross XG2 table, as the players do by default. The computed table differs from it by at "
        f"most {apart[:, :8, :8].max():.3f} up to 7 points, and {apart.max():.3f} up to 25."
    )


def gnubg() -> str:
    """`best` against GNU Backgammon, both at 0 plies."""

    def play(part: str, *stakes: str) -> dict[str, Any]:
        return run(f"cube/gnubg-{part}", "evaluate", *AGAINST_GNUBG, *stakes, resumable=True)

    lines = []
    for part, stakes, rules in (("money", "no Jacoby rule", ()), ("jacoby", "the Jacoby rule", ("jacoby=true",))):
        money = play(part, "cube=true", *rules, "half_width=0.01")
        lines.append(
            {
                "stakes": f"money, with {stakes}",
                "played": f"{money['games']:,} games",
                "luck-adjusted": f"{ppg(money['adjusted']['ppg'])} ppg",
                "raw": ppg(money["ppg"]),
            }
        )
    match = play("match", "match_length=7", "half_width=0.005")
    lines.append(
        {
            "stakes": "7-point matches",
            "played": f"{match['matches']:,} matches",
            "luck-adjusted": f"{rate(match['adjusted']['match_win_rate'])} won",
            "raw": rate(match["match_win_rate"]),
        }
    )
    return table(lines)


def solver() -> str:
    """Hypergammon with the cube, beside GNU Backgammon's solver."""
    rows, lines = list(map(json.loads, reference("hypergammon.jsonl").read_bytes().splitlines())), []
    for checkers in sized((1, 2), (1,)):
        loaded = LoadedPlayers.prepare(f"hypergammon_{checkers}", [Perfect()]).with_cube(match_equities(None))
        wanted = [row for row in rows if row["checkers"] == checkers]
        after = batch(loaded.game).afterstates_of(
            np.array([loaded.game.parse(row["position"]).state for row in wanted])
        )
        theirs, true = np.array([[row[key] for key in COLUMNS] for row in wanted]), cube_table_of(loaded.game)
        for name, equities in (("ours", true), ("ours with its fault", equities_with_its_fault(loaded.game, true))):
            found = equities[graph(loaded.game).nodes_of(after)]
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
    game, lines = sized("game=hypergammon_2", "game=hypergammon_1"), []
    for seed in seeds():
        plain = run(f"cube/cubeless-{seed}", "train", game, "games=70000", "eval.exact=true", f"seed={seed}")
        cube = run(
            f"cube/learnt-{seed}", "train", game, "algorithm=cube", f"init={plain['checkpoint']}", f"seed={seed}"
        )
        line = {"seed": seed, "cubeless": f"{plain['exact'][-1]['loss']:.4f}"}
        for name, trained in (("formula", plain), ("learnt", cube)):
            words = (game, f"player.checkpoint={trained['checkpoint']}", "opponent=perfect", "cube=true", "exact=true")
            line[name] = f"{-run(f'cube/exact-{name}-{seed}', 'evaluate', *words)['ppg']['mean']:.4f}"
        lines.append(line | {"games for the cube": f"{cube['games']:,}"})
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
    return f"""In `hypergammon_2`, the exact points per game that a network from {plain["games"]:,} games loses against
`perfect`, in money play with no Jacoby rule:

{table(lines)}

In backgammon, `best` learnt its cube in {progress["games"]:,} games,
and {duration(progress["cpu_seconds"])} of CPU time.
Against itself with the formula it scored **{ppg(match["adjusted"]["ppg"])} ppg**, luck-adjusted,
in {match["games"]:,} games."""


main(__file__, decisions, gnubg, solver, learnt, review)
