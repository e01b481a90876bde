"""Checks of the searches where the right answer is known."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.study import main, rate, run, table
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import batch, bits_by_number, is_over, successors
from rlgames.games.reading import read_situation
from rlgames.parallel import map_chunks, thread_count
from rlgames.players import Mcts, MonteCarlo, Player
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers

SEEDS = range(20)
SOLVED = "tests/data/connect_four_solved.jsonl"
OPEN_THREE = "446664136551356"  # found among random positions. BitBully says that the block wins, and all else loses


def _turn(states: np.ndarray, seed: int) -> Turn:
    numbers = np.arange(len(states))
    return Turn(states, np.zeros_like(numbers), bits_by_number(seed, numbers), numbers)


def _choices(game: str, player: Player, position: str = "") -> dict[str, str]:
    """What it plays under each seed."""
    loaded = LoadedPlayers.prepare(game, [player])
    state = read_situation(loaded.game, position).state

    def choose(seed: int) -> int:
        with Seat(player, loaded) as seat:
            return int(seat.play(_turn(state[None].copy(), seed))[0][0])

    counts = Counter(map_chunks(choose, SEEDS, loaded.threads_for([player], thread_count(None))))
    shown = ", ".join(f"{move} ({count} times)" for move, count in counts.most_common())
    return {"game": game, "player": player.label, f"moves under {len(SEEDS)} seeds": shown}


def openings() -> str:
    """Opening moves. The centre is 5 in tic-tac-toe, and 4 in Connect Four."""
    flat = [_choices("tic_tac_toe", MonteCarlo(playout=playout)) for playout in ("random", "tactical")]
    return table([*flat, _choices("connect_four", Mcts(seconds=2))])


def _every_line(player: Player, seed: int) -> Counter:
    """Its results from both seats, when the opponent tries every move at every turn."""
    loaded = LoadedPlayers.prepare("tic_tac_toe", [player])
    game, results = loaded.game, Counter()
    ours = [game.start, *(after for _, after in successors(game, game.start, 0))]
    while ours:
        seed += len(SEEDS)
        with Seat(player, loaded) as seat:
            _, states = seat.play(_turn(np.array(ours), seed))
        replies = [after for state in states if not is_over(game, state) for _, after in successors(game, state, 0)]
        results.update(batch(game).results(states).tolist())
        results.update(-batch(game).results(np.array(replies, np.int64).reshape(-1, 2)))
        ours = [state for state in replies if not is_over(game, state)]
    return results


def never_loses() -> str:
    """MCTS against every line of tic-tac-toe, from both seats, under five seeds."""
    lines = []
    for player in (Mcts(solver=solver, playout=playout) for solver in (True, False) for playout in ("auto", "random")):
        results = sum((_every_line(player, seed) for seed in SEEDS[:5]), Counter())
        lines.append({"player": player.label, "wins": results[1], "draws": results[0], "losses": results[-1]})
    return table(lines)


def blind_spot() -> str:
    """An open three that flat Monte Carlo with random playouts leaves unblocked."""
    game = LoadedPlayers.prepare("connect_four", []).game
    board = game.draw(read_situation(game, OPEN_THREE).state)
    players = (
        MonteCarlo(5000, playout="random"),
        MonteCarlo(5000),
        Mcts(5000, solver=False, playout="random"),
        Mcts(5000),
    )
    lines = [_choices("connect_four", player, OPEN_THREE) for player in players]
    return f"Position `{OPEN_THREE}`:\n\n```\n{board}\n```\n\n{table(lines)}"


def solved() -> str:
    """The share of 300 solved Connect Four positions in which the choice keeps the true result."""
    players = {
        "flat": ("player=monte_carlo", "player.playout=random"),
        "plain UCT": ("player=mcts", "player.playout=random", "player.solver=false", "player.exploration=1.41"),
        "default MCTS": ("player=mcts",),
    }
    budgets = (100, 1_000, 10_000, 100_000)

    def accuracy(name: str, budget: str) -> dict[str, float]:
        words = ("game=connect_four", f"positions={SOLVED}", *players[name], f"player.{budget}")
        return run(f"small_games/{name}-{budget}", "grade", *words)["accuracy"]

    found = {name: [accuracy(name, f"simulations={budget}") for budget in budgets] for name in players}
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, estimates in found.items():
        low, mean, high = ([100 * each[key] for each in estimates] for key in ("low", "mean", "high"))
        axes.plot(budgets, mean, marker="o", label=name)
        axes.fill_between(budgets, low, high, alpha=0.15)
    axes.set(xscale="log", xlabel="simulations", ylabel="% that keep the result, with 95% interval")
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(Path(__file__).with_name("solved.png"), dpi=110)

    lines = [
        {"simulations": f"{size:,}", **{name: rate(found[name][i]) for name in found}} for i, size in enumerate(budgets)
    ]
    timed = rate(accuracy("default MCTS", "seconds=2"))
    return f"{table(lines)}\n\nWith two seconds, the default MCTS reaches {timed}.\n\n![Accuracy](solved.png)"


main(__file__, openings, never_loses, blind_spot, solved)
