"""How fast rlgames is. Run it while nothing else does."""

import time
from collections.abc import Callable
from functools import cache

import numpy as np

from experiments.speed.library import own_models
from experiments.speed.openspiel import mcts, vector_env
from experiments.speed.peers import gnubg_rollout, open_sage_training
from experiments.speed.processes import cluster, ranks
from experiments.study import compile_training, main, run, sized, spread, table
from rlgames.compiled.clock import work_time
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import PLAYER, SideMoved
from rlgames.games.backgammon import GAME
from rlgames.games.batch import batch
from rlgames.players import Gnubg, Lookahead, Network, Player, Pubeval, Random
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.lookahead import look_ahead
from rlgames.stats import mean_estimate

TRAINED = 40_000  # games
SMALL = ("train", "model.hidden=[80]", "eval.opponents=[]")


@cache
def _loaded() -> LoadedPlayers:
    return LoadedPlayers.prepare("backgammon", [Network("best"), Network("novice")])


def _decisions(games: int, seed: int, opponent: Player | None = None) -> list[Turn]:
    """The turns of some games, one Turn for each: best's against `opponent`, or all in self-play. None share dice."""
    turns: list[SideMoved] = []
    Match(_loaded(), Network(), opponent or Network(), seed).play_pairs(range(games), turns.append)
    kept = [played.turn for played in turns if opponent is None or played.side == PLAYER]
    every = Turn(*(np.concatenate(column) for column in zip(*kept, strict=True)))
    return [Turn(*(column[every.slots == 2 * game] for column in every)) for game in range(games)]


def _training(seed: int) -> float:
    trained = run(f"speed/{time.time_ns()}", *SMALL, f"games={TRAINED}", "threads=1", f"seed={seed}")
    return trained["games"] / trained["cpu_seconds"]


def _games(prune: bool, games: int, seed: int) -> float:
    """The whole match counts, and not only the players' calls."""
    player, started = Network(prune=prune), work_time()
    match = Match(_loaded(), player, player, seed)
    for pairs in match.chunks(sized(games, 2)):
        match.play_pairs(pairs)
    return games / (work_time() - started)


def _two_plies(player: Player, games: int, seed: int) -> float:
    with Seat(player, _loaded()) as seat:
        for turn in _decisions(sized(games, 1), seed):
            seat.play(turn)
        return seat.cost.decisions / seat.cost.cpu_seconds


def peers() -> str:
    """Work per CPU second on one thread, beside peers."""
    compile_training()
    works: dict[tuple[str, str, int], tuple[Callable[[int], float], dict[str, Callable[[int], float]]]] = {
        ("training games, 80 hidden units", "Open Sage's td_train", 3): (
            lambda seed: open_sage_training(sized(TRAINED, 20), seed),
            {"": _training},
        ),
        ("0-ply games of best against itself", "GNU Backgammon's 0-ply rollout", 11): (
            lambda seed: gnubg_rollout(sized(800, 20), seed),
            {", prune=true": lambda seed: _games(True, 6_000, seed), "": lambda seed: _games(False, 2_000, seed)},
        ),
        ("2-ply decisions of best, 5 candidates", "GNU Backgammon at 2 plies", 3): (
            lambda seed: _two_plies(Gnubg(plies=2), 4, seed),
            {
                ", prune=true": lambda seed: _two_plies(Lookahead(prune=True), 4, seed),
                "": lambda seed: _two_plies(Lookahead(), 4, seed),
            },
        ),
    }
    lines = []
    for (work, peer, rounds), (theirs, ours) in works.items():
        speeds = np.array([[measure(seed) for measure in (theirs, *ours.values())] for seed in range(sized(rounds, 1))])
        lines += [
            {
                "work": work + variant,
                "peer": peer,
                "rounds": rounds,
                "the peer": f"{np.median(speeds[:, 0]):,.0f}",
                "rlgames": f"{np.median(speeds[:, column]):,.0f}",
                "ratio": spread(list(speeds[:, column] / speeds[:, 0]), ".1f"),
            }
            for column, variant in enumerate(ours, 1)
        ]
    return (
        f"{table(lines)}\n\nMedians of the rounds, in which the programs take turns; the ratios' range is in "
        f"brackets. Both trainers play {TRAINED:,} games from random weights. "
        "The 2-ply players get the same decisions, of four games a round. GNU Backgammon is Debian's build, cubeless, "
        "with its default pruning, move filter and cache; a build for one CPU may be faster."
    )


def pruning() -> str:
    """What `prune=true` costs `best`, in equity a decision."""
    evaluator, lines = _loaded().evaluators["best"], []
    for plies, games, opponent in ((0, 2_000, None), (2, 60, None), (0, 2_000, Pubeval()), (0, 2_000, Random())):
        losses, changed, count = [], 0, 0
        with (
            Seat(Lookahead(plies=plies), _loaded()) as exact,
            Seat(Lookahead(plies=plies, prune=True), _loaded()) as fast,
        ):
            for turn in _decisions(sized(games, 1), 200 + plies, opponent):
                moves = np.stack([seat.play(turn)[0] for seat in (exact, fast)], axis=1)
                differ = moves[:, 0] != moves[:, 1]
                after = batch(GAME).afterstates(
                    turn.states[differ], moves[differ].ravel(), 2 * np.arange(differ.sum() + 1)
                )
                values = GAME.outcomes.equity(
                    look_ahead(evaluator, after, plies) if plies else evaluator.outcomes(after)
                )
                losses.append(values[::2] - values[1::2])
                changed += differ.sum()
                count += (np.diff(batch(GAME).expand(turn.states, turn.chances)[1]) > 1).sum()
        by_game, each = np.array([game.sum() for game in losses]), np.hstack(losses)
        loss = mean_estimate(by_game * games / count, 0, 6)
        cost = f"{loss.mean:.6f} [{loss.low:.6f}, {loss.high:.6f}]"
        line = {"plies": plies, "games against": opponent.name if opponent else "itself"}
        line |= {"decisions": f"{count:,}", "changed": f"{changed / count:.2%}"}
        lines.append(
            line | {"mean loss": cost, "over 0.1": (each > 0.1).sum(), "worst loss": f"{each.max(initial=0):.3f}"}
        )
    return f"{table(lines)}\n\nThe judge is the same search without pruning. Forced moves are not counted."


main(__file__, peers, pruning, mcts, vector_env, own_models, ranks, cluster)
