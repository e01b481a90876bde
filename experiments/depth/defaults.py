"""What the default searches give for their time, beside GNU Backgammon's 2 plies."""

import statistics
from itertools import combinations

import numpy as np

from experiments.benchmark.graded import benchmark
from experiments.study import sized, spread, table
from rlgames.compiled.streams import stream
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.grade import answers_of
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.turns import Turn
from rlgames.parallel import ranges
from rlgames.players import Gnubg, Lookahead, Player, Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import pr_text

PEER = "GNU Backgammon, 2 plies"
PLAYERS: dict[str, Player] = {
    PEER: Gnubg(2),
    "lookahead, prune=false": Lookahead("best_2", prune=False),
    "lookahead": Lookahead("best_2"),
    "rollout": Rollout("best_2"),
}
_TIMED, _TURN = 400, 40  # decisions, in all and at a time


def _milliseconds(loaded: LoadedPlayers) -> dict[str, list[float]]:
    """Of a decision, in each of the turns that the players take."""
    problems = benchmark(_TIMED).problems
    times: dict[str, list[float]] = {name: [] for name in PLAYERS}
    for numbers in ranges(len(problems), _TURN):
        for name, player in PLAYERS.items():
            with Seat(player, loaded) as seat:
                answers_of(seat, problems[numbers.start : numbers.stop], np.array(numbers), seed=0)
                times[name].append(1000 * seat.cost.cpu_seconds / len(numbers))
    return times


def _openings(loaded: LoadedPlayers, player: Player, peer: float) -> dict[str, str]:
    errors, times = [], []
    for dice in list(combinations(range(1, 7), 2))[: sized(15, 1)]:
        turn = Turn(GAME.start[None].copy(), np.array([roll_of(dice)]), np.array([stream(0, "analyze")]), np.arange(1))
        with Seat(player, loaded) as seat:
            errors.append(seat.rank(turn)[1].figures["loss_error"])
            times.append(1000 * seat.cost.cpu_seconds / peer)
    return {
        "analyze player=": player.label.replace(" checkpoint=best_2", ""),
        "standard error of the second move's loss": spread(errors, ".4f"),
        "time, in such decisions": spread(times, ".1f"),
    }


def defaults() -> str:
    """The default searches of `best_2`, in the time of GNU Backgammon's 2-ply decisions."""
    sheet, loaded = benchmark(), LoadedPlayers.prepare(GAME, PLAYERS.values())
    losses = {name: sheet.losses_of(player) for name, player in PLAYERS.items()}
    times, lines = _milliseconds(loaded), []
    peer = statistics.mean(times[PEER])
    for name in PLAYERS:
        lines.append({"player": name, "PR": pr_text(sheet.pr(losses[name]))})
        lead = sheet.difference(losses[name], losses["lookahead"])
        lines[-1]["less that of lookahead"] = "" if name == "lookahead" else pr_text(lead, "+")
        lines[-1]["CPU ms"] = f"{statistics.mean(times[name]):.3g}"
        lines[-1]["time, as a share of GNU Backgammon's"] = f"{statistics.mean(times[name]) / peer:.3g}"
    openings = [_openings(loaded, player, peer) for player in (Rollout("best_2"), Rollout("best_2", truncate=11))]
    return f"""{table(lines)}

PRs are of the benchmark's first {len(sheet.rows):,} decisions. Times are of its first {_TIMED}, on one thread,
with the players taking turns of {_TURN} decisions.

{table(openings)}

The median and range over the 15 opening rolls, without start-up."""
