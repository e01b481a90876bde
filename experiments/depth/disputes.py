"""Where we and another engine choose different moves, each engine's rollout judges the two."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from experiments.benchmark.graded import Sheet, benchmark, rolled_out
from experiments.benchmark.make import JUDGE
from experiments.study import RUNS, sized, table
from rlgames.folders import write_atomically
from rlgames.games.backgammon import GAME, Position
from rlgames.games.batch import batch
from rlgames.parallel import map_chunks, thread_count
from rlgames.players import Gnubg, Lookahead, Player, Sage
from rlgames.players.gnubg_process import gnubg_command
from rlgames.reporting.terminal import pr_text
from rlgames.stats import mean_estimate

DECISIONS, TRIALS, TRUNCATE = 500, 648, 11
_GNUBG_ROLLOUT = """set threads 1
set jacoby off
set player 0 human
set player 1 human
new game
set turn 1
set board {position}
set rollout trials {trials}
set rollout seed 1
set rollout initial off
set rollout cubeful off
set rollout varredn on
set rollout truncation enable on
set rollout truncation plies {truncate}
set output digits 5
set rollout chequerplay plies 0
set rollout chequerplay cubeful off
set rollout cubedecision plies 0
rollout
"""

Roller = Callable[[str, int], float]  # (the ID after a move, trials) -> the equity of the player who made it


def by_gnubg(after: str, trials: int) -> float:
    """It prints a rollout's result only to a terminal."""
    script, said = _GNUBG_ROLLOUT.format(position=after, trials=trials, truncate=TRUNCATE), ""
    screen, terminal = os.openpty()
    with gnubg_command() as command, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=terminal) as process:
        os.close(terminal)
        assert process.stdin
        process.stdin.write(script.encode())
        process.stdin.close()
        with os.fdopen(screen, errors="replace") as lines, suppress(OSError):  # which is how a terminal ends
            for line in lines:
                said += line
    chances = re.findall(r"\d\.\d+", said.split("Rollout done")[1])[:6]  # of a win, a gammon and so on, for each side
    return float(sum(map(float, chances[3:])) - sum(map(float, chances[:3])))


def by_sage(after: str, trials: int) -> float:
    from bgsage import BgBotAnalyzer

    from rlgames.players.sage import sage_board

    keys = {"n_trials": trials, "truncation_depth": TRUNCATE, "parallel_threads": 1}
    keys |= {"cubeful": False, "cubeful_trial_moves": False}
    board = batch(GAME).afterstates_of(Position.parse(after).board[None].copy())[0]
    found = BgBotAnalyzer(eval_level="rollout", **keys).post_move_analytics(sage_board(board), jacoby=False)
    return float(found.cubeless_equity)


def by_us(after: str, trials: int) -> float:
    return rolled_out(replace(JUDGE, trials=trials, truncate=TRUNCATE), after)


def _leads(roller: Roller, pairs: list[tuple[str, str]]) -> list[float]:
    """Of our move over theirs. They are kept, since they take long."""
    trials = sized(TRIALS, 2)
    kept = RUNS / f"depth/disputes-{roller.__name__}-{trials}-{TRUNCATE}.json"
    known = json.loads(kept.read_text()) if kept.exists() else {}
    new = sorted({after for pair in pairs for after in pair} - known.keys())
    kept.parent.mkdir(parents=True, exist_ok=True)
    equities = map_chunks(lambda after: roller(after, trials), new, thread_count(None))
    for after, equity in zip(new, equities, strict=True):
        known[after] = equity
        write_atomically(kept, json.dumps(known).encode())
    return [known[ours] - known[theirs] for ours, theirs in pairs]


def _disputed(sheet: Sheet, peer: Player) -> list[tuple[str, str]]:
    """Our move and theirs, wherever they differ and the benchmark does not call them equal."""
    ours, theirs = sheet.grade(Lookahead("best_2")).choices, sheet.grade(peer).choices
    differ = sheet.losses(ours) != sheet.losses(theirs)
    return [pair for pair, is_open in zip(zip(ours, theirs, strict=True), differ, strict=True) if is_open]


def disputes() -> str:
    """Where 2 plies of `best_2` and of another engine disagree, by the rollouts of each."""
    sheet, lines = benchmark(DECISIONS), []
    peers = {"GNU Backgammon": (Gnubg(2), by_gnubg), "Open Sage": (Sage(2), by_sage)}
    for name, (peer, roller) in peers.items():
        pairs = sized(_disputed(sheet, peer), [tuple(after for after, _ in sheet.rows[0]["moves"][:2])])
        share = len(pairs) / len(sheet.rows)
        by_ours, by_theirs = (500 * share * np.array(_leads(each, pairs)) for each in (by_us, roller))
        leads = {"by our rollouts": by_ours, "by theirs": by_theirs, "ours less theirs": by_ours - by_theirs}
        lines.append({"against": name, "disputed": f"{len(pairs)}, or {share:.1%}"})
        lines[-1] |= {title: pr_text(mean_estimate(each, -3000, 3000), "+") for title, each in leads.items()}
    return f"""{table(lines)}

Our lead in PR at 2 plies, from the disputes among the benchmark's first {len(sheet.rows):,} decisions, with no
weights. It is the mean gain of our move, times the share that is disputed, times 500. Each engine rolls both moves out
{TRIALS} times for {TRUNCATE} plies, cubeless, with its own network and variance reduction. That does not settle
one close decision, but its noise is in the intervals."""
