"""What the shipped benchmark holds, and how far it can be trusted."""

import csv
import timeit
from itertools import combinations, compress
from pathlib import Path

import numpy as np

import rlgames
from experiments.benchmark.graded import Sheet, benchmark, judge_with, words_of
from experiments.benchmark.make import FILE, JUDGE, PARTS, QUOTAS
from experiments.benchmark.noise import flattery, floor
from experiments.results_page import main
from experiments.study import outside, ppg, run, sized, spread, table
from rlgames.evaluation.positions.problems import read_problems
from rlgames.games.backgammon import GAME
from rlgames.games.options import Options
from rlgames.players import Gnubg, Lookahead, Network, Perfect, Player, Pubeval, Rollout, Sage
from rlgames.reporting.terminal import pr_text
from rlgames.stats import Estimate

BEST, EARLIER, NOVICE = Network("best_2"), Network("best_1"), Network("novice")
PLAYERS: dict[str, Player] = {
    "pubeval": Pubeval(),
    "novice": NOVICE,
    "novice, 1 ply": Lookahead("novice", 1),
    "GNU Backgammon, 0 plies": Gnubg(),
    "GNU Backgammon, 1 ply": Gnubg(1),
    "GNU Backgammon, 2 plies": Gnubg(2),
    "Open Sage, 0 plies": Sage(),
    "Open Sage, 1 ply": Sage(1),
    "Open Sage, 2 plies": Sage(2),
    "best_1": EARLIER,
    "best_2": BEST,
    "best_2, 1 ply": Lookahead("best_2", 1),
    "best_2, 2 plies": Lookahead("best_2", 2),
    "best_2, rollout": Rollout("best_2"),
}
MATCHES = [  # and their games
    ("best_2", "best_1", 8000),
    ("best_2", "GNU Backgammon, 0 plies", 8000),
    ("best_2", "Open Sage, 0 plies", 8000),
    ("best_1", "GNU Backgammon, 0 plies", 8000),
    ("Open Sage, 0 plies", "GNU Backgammon, 0 plies", 8000),
    ("best_2, 1 ply", "best_2", 8000),
    ("novice, 1 ply", "novice", 4000),
    ("best_2", "novice", 4000),
]
_CLOSE_PAIRS = [
    ("GNU Backgammon, 2 plies", "best_2, 2 plies"),
    ("Open Sage, 2 plies", "best_2, 2 plies"),
    ("best_2, 2 plies", "best_2, rollout"),
]
_CLOSE = 0.005  # the second move's loss in a close decision
_TIMED = 24


def contents() -> str:
    """What `shipped:benchmark` holds."""
    rows, lines = Sheet(FILE).rows, []
    all_weight = sum(row["weight"] for row in rows)
    for kind in QUOTAS:
        own = [row for row in rows if row["class"] == kind]
        seconds = [(row["moves"][1][1], row["errors"][1]) for row in own]
        errors = [error for loss, error in seconds if loss < _CLOSE and error]
        lines.append(
            {
                "class": kind,
                "decisions": f"{len(own):,}",
                "games": f"{len({row['game'] for row in own}):,}",
                "share of the headline PR": f"{sum(row['weight'] for row in own) / all_weight:.1%}",
                "close": f"{np.mean([loss < _CLOSE for loss, _ in seconds]):.0%}",
                "their median standard error": f"{np.median(errors):.4f}",
            }
        )
    hours = sum(int(part["cpu_seconds"]) for part in csv.DictReader(PARTS.read_text().splitlines())) / 3600
    close = Sheet.of_rows([row for row in rows if row["moves"][1][1] < _CLOSE][: sized(_TIMED, 1)])
    judge, usual = (close.grade(each, "threads=1").milliseconds for each in (judge_with("best_2"), Rollout("best_2")))
    read_problems(GAME, close.path)  # loads the kernels
    loads = timeit.repeat(lambda: read_problems(GAME, FILE), "import gc; gc.enable()", number=1, repeat=sized(5, 1))
    return f"""{table(lines)}

In all {len(rows):,} decisions, in {FILE.stat().st_size / 1e6:.1f} MB, labelled in {hours:.1f} CPU hours by
`{JUDGE.label}`.
Reading and checking the file takes {spread(loads, ".2f")} seconds without start-up: the median and range of five times.

A decision is close if its second move loses under {_CLOSE}. The errors are those of that loss, without exact ties.
On the first {_TIMED} close ones, the judge takes {judge / usual:.0f} times as long as the default rollout."""


def exact() -> str:
    """The same procedure in solved hypergammon, beside the exact PRs."""
    game = sized("hypergammon_2", "hypergammon_1")
    strong, weak = (
        run(f"benchmark/{game}-{games}", "train", f"game={game}", f"games={games}", "eval.opponents=[]")["checkpoint"]
        for games in (40_000, 6_000)
    )
    drawing = (f"decisions={sized(2000, 4)}", "drawn_from.name=network", f"drawn_from.checkpoint={strong}")
    drawing += ("against.name=network", f"against.checkpoint={weak}")
    file = run(f"benchmark/{game}-exact", "label", f"game={game}", "player=perfect", *drawing)["file"]
    truth = Sheet.of_rows(Sheet(Path(file)).rows, game)
    judged = truth.labelled_by(judge_with(strong), seed=1)
    players: dict[str, Player] = {"pubeval": Pubeval(), "a weak network": Network(weak)}
    players |= {"the weak network, 2 plies": Lookahead(weak), "the judge's network": Network(strong)}
    players |= {"the judge's network, 1 ply": Lookahead(strong, 1), "the judge's network, 2 plies": Lookahead(strong)}
    players |= {"the judge's network, rollout": Rollout(strong), "perfect": Perfect()}
    choices = {name: truth.grade(player).choices for name, player in players.items()} | {"the judge": judged.best_moves}
    lines = []
    for name, chosen in choices.items():
        found, true = judged.losses(chosen), truth.losses(chosen)
        lines.append(
            {"player": name, "PR by the judge": pr_text(judged.pr(found)), "exact PR": pr_text(truth.pr(true))}
        )
        lines[-1]["the judge's error"] = pr_text(truth.difference(found, true), "+")
    return f"""{table(lines)}

On {len(truth.rows):,} decisions of `{game}`, from games between two default runs of 40,000 and 6,000 games.
The judge has the benchmark's keys and the stronger network. Both columns are of the same choices, so the last is a
paired difference. The row of `perfect` is the judge's noise floor."""


def order() -> str:
    """The order of players by the benchmark, beside their order by Open Sage's rollouts."""
    rows = Sheet(outside("RLGAMES_ROLLED_OUT_MOVES", "a file of moves that Open Sage rolled out")).rows
    theirs, ours = Sheet.of_rows(rows), benchmark()
    players = {name: player for name, player in PLAYERS.items() if name not in ("pubeval", "novice", "novice, 1 ply")}
    picks = {name: theirs.grade(player).choices for name, player in players.items()}
    are_valued = [all(each[i] in row["valued"] for each in picks.values()) for i, row in enumerate(rows)]
    have_contact = [row["class"] != "race" for row in ours.rows]
    fair, contact = theirs.only(are_valued), ours.only(have_contact)
    there = {name: fair.losses(list(compress(each, are_valued))) for name, each in picks.items()}
    here = {name: ours.losses_of(player)[have_contact] for name, player in players.items()}
    lines = [
        {
            "player": name,
            "the benchmark": pr_text(contact.pr(here[name])),
            "Open Sage's": pr_text(fair.pr(there[name])),
            "with its rough rows": pr_text(theirs.pr(theirs.losses(picks[name]))),
        }
        for name in players
    ]
    gaps = {
        (a, b): (contact.difference(here[a], here[b]), fair.difference(there[a], there[b]))
        for a, b in combinations(players, 2)
    }
    opposed = [pair for pair, (one, other) in gaps.items() if one.mean * other.mean < 0]
    clearly = [pair for pair in opposed if all(map(_is_clear, gaps[pair]))]
    shown = [
        {"first": a, "second": b, "the benchmark": pr_text(one, "+"), "Open Sage's": pr_text(other, "+")}
        for a, b in dict.fromkeys([*_CLOSE_PAIRS, *opposed])
        for one, other in [gaps[a, b]]
    ]
    return f"""{table(lines)}

The outside file has no races, so ours are left out: {len(contact.rows):,} of the first {len(ours.rows):,} decisions
remain. Of the {len(rows):,} outside ones, {len(rows) - len(fair.rows)} are *rough*: some player picked a move that Open
Sage neither rolled out nor searched. Of {len(gaps)} pairs of players, {len(opposed)} come in another order, and
**{len(clearly)} do so outside noise on both files**. Any such pair is among these differences, the first PR less the
second:

{table(shown)}"""


def _is_clear(difference: Estimate) -> bool:
    return not difference.low <= 0 <= difference.high


def matches() -> str:
    """Differences in PR, beside the luck-adjusted results of matches."""
    sheet, lines, leads, results = benchmark(6500), [], [], []
    for number, (a, b, games) in enumerate(MATCHES):
        sides = (*words_of(PLAYERS[a]), *words_of(PLAYERS[b], "opponent"))
        words = (*sides, "luck=true", "judge=best_2", f"games={games}", f"seed={2700 + number}")
        results.append(run(f"benchmark/match-{number}", "evaluate", *words, resumable=True)["adjusted"]["ppg"])
        leads.append(sheet.difference(*(sheet.losses_of(PLAYERS[name]) for name in (b, a))))
        lines.append({"player": a, "opponent": b, "games": f"{games:,}", "lead in PR": pr_text(leads[-1], "+")})
    per_pr = _decisions_a_game() / 500
    for line, lead, result in zip(lines, leads, results, strict=True):
        line["predicted ppg"] = ppg({key: per_pr * value for key, value in vars(lead).items()})
        line["luck-adjusted ppg"] = ppg(result)
    return f"""{table(lines)}

PRs are of the benchmark's first {len(sheet.rows):,} decisions. In the games of `best_2` against itself, a side has
{500 * per_pr:.1f} decisions that are not forced. So a lead of one PR predicts {per_pr:.4f} ppg. Nothing is fitted to
these matches."""


def _decisions_a_game() -> float:
    games = sized(5000, 4)
    played = rlgames.self_play(BEST, games=games, seed=2700)
    return float((Options.of(GAME, played.states, played.events).counts > 1).sum() / (2 * games))


main(__file__, contents, exact, floor, flattery, order, matches)
