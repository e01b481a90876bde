"""How well Connect Four is learnt. Run `default` and `algorithms` while nothing else runs.

Pascal Pons' six test sets are not part of this project. Put them into the format of `grade`, with each set's name as
the `class`, and name that file in the environment variable RLGAMES_PONS.
"""

import random
from pathlib import Path

import numpy as np

from experiments.results_page import main
from experiments.study import RUNS, outside, rate, run, seeds, sized, table
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import ONGOING
from rlgames.models.checkpoint import read_checkpoint
from rlgames.players import Mcts
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import duration, percent
from rlgames.stats import rate_estimate

GAME = "game=connect_four"
SEARCH = ("player=mcts", "player.simulations=600")
DEFENCE_GAMES = 100


def _graded(name: str, positions: Path | str, *words: str) -> dict:
    return run(f"connect_four/{name}", "grade", GAME, f"positions={positions}", *words, "threads=1")


def _pons(name: str, checkpoint: str, with_random: bool = False) -> str:
    positions = outside("RLGAMES_PONS", "Pascal Pons' test sets, in the format of `grade`")
    network = f"player.checkpoint={checkpoint}"
    players = {"random": ("player=random",)} if with_random else {}
    players |= {"the network alone": (network,), "in mcts, 600 simulations": (*SEARCH, network)}
    marks = {
        heading: _graded(f"{name}-pons-{number}", positions, *words)["classes"]
        for number, (heading, words) in enumerate(players.items())
    }
    sets = next(iter(marks.values()))
    lines = [
        {"set": each, **{heading: rate(found[each]["accuracy"]) for heading, found in marks.items()}} for each in sets
    ]
    return f"The share of choices that keep the true result, in Pascal Pons' sets of 1,000 positions:\n\n{table(lines)}"


def default() -> str:
    """`rlgames train game=connect_four`."""
    trained = run("connect_four/default", "train", GAME)
    line = {
        "games": f"{trained['games']:,}",
        "wall time": duration(trained["wall_seconds"]),
        "training CPU s": f"{trained['cpu_seconds']:.0f}",
    }
    return f"One run, with seed 0.\n\n{table([line])}\n\n{_pons('default', trained['checkpoint'])}"


def best() -> str:
    """The shipped `best` of Connect Four."""
    network, records = read_checkpoint("best", game=LoadedPlayers.prepare("connect_four", []).game)
    line = {
        "parameters": f"{sum(weights.numel() for weights in network.parameters()):,}",
        "games": f"{records['progress']['games']:,}",
        "CPU minutes": f"{records['progress']['cpu_seconds'] / 60:.0f}",
    }
    return f"{table([line])}\n\n{_pons('best', 'best', with_random=True)}"


def _against_defence(player: Mcts, slack: int, number: int, loaded: LoadedPlayers) -> tuple[int, str]:
    """The first player's points, and the moves."""
    from experiments.connect_four.solver import defence as defending_move

    rules, states, moves, chance = batch(loaded.game), loaded.game.start[None].copy(), "", random.Random(number)
    zero = np.zeros(1, np.int64)
    with Seat(player, loaded) as seat:
        while rules.results(states)[0] == ONGOING:
            if len(moves) % 2:
                move = np.array([defending_move(moves, slack, chance)])
                rules.advance(states, zero, move)
            else:
                move, states = seat.play(Turn(states, zero, bits_by_number(number, zero + len(moves)), zero))
            moves += str(move[0])
    return int(rules.results(states)[0]) * (1 if len(moves) % 2 else -1), moves


def defence() -> str:
    """`best` in `mcts` as first player, against BitBully's perfect defence."""
    kinds = {0: "any move that holds out longest", 2: "any that holds out within two moves of that"}
    loaded, lines = LoadedPlayers.prepare("connect_four", [Mcts(checkpoint="best")]), []
    for simulations, slack in ((600, 0), (600, 2)):
        player = Mcts(simulations, checkpoint="best")
        points, games = zip(
            *(_against_defence(player, slack, n, loaded) for n in range(sized(DEFENCE_GAMES, 1))), strict=True
        )
        lines.append(
            {
                "simulations": f"{simulations:,}",
                "while it is lost, the defence plays": kinds[slack],
                "distinct games": len(set(games)),
                "wins": percent(rate_estimate(np.array(points) > 0)),
                "draws": points.count(0),
                "losses": points.count(-1),
            }
        )
    return f"{DEFENCE_GAMES} games a row. The first player wins, but one slip ends that.\n\n{table(lines)}"


def algorithms() -> str:
    """The four algorithms, each for 90 seconds on one thread with the game's defaults."""
    from experiments.connect_four.solver import write_hard_openings

    positions, trained, lines = RUNS / "connect_four/openings.jsonl", {}, []
    write_hard_openings(positions, sized(1000, 2), seed=1)  # the recipes were tuned on seed 0
    for name in ("td", "distill", "alphazero", "ppo"):
        for seed in seeds():
            words = (GAME, f"algorithm={name}", f"seed={seed}", "minutes=1.5", "threads=1", "eval.opponents=[]")
            trained[name, seed] = run(f"connect_four/{name}-{seed}", "train", *words)
    for (name, seed), result in trained.items():
        network = f"player.checkpoint={result['checkpoint']}"
        marks = [
            _graded(f"{name}-{seed}-graded-{number}", positions, *words, network)["accuracy"]
            for number, words in enumerate(((), SEARCH))
        ]
        line = {
            "algorithm": name,
            "seed": seed,
            "games": f"{result['games']:,}",
            "CPU s": f"{result['cpu_seconds']:.0f}",
        }
        lines.append(line | {"alone": rate(marks[0]), "600 simulations": rate(marks[1])})
    return (
        "The share of choices that keep the true result, in 1,000 random early positions that are far from the end. "
        f"Alone, the networks of `alphazero` and `ppo` play by their policies.\n\n{table(lines)}"
    )


main(__file__, default, best, defence, algorithms)
