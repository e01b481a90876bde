"""How fast rlgames is. Run it while nothing else does."""

from contextlib import ExitStack
from functools import partial

import numpy as np

from experiments.results_page import main
from experiments.speed.learning import time_to_strength
from experiments.speed.library import own_models
from experiments.speed.openspiel import mcts, vector_env
from experiments.speed.peers import gnubg_rollout, open_sage_training
from experiments.speed.processes import cluster, ranks
from experiments.speed.works import decisions, loaded, training, two_plies, with_only_avx2, zero_plies
from experiments.study import sized, spread, table
from rlgames.compiled.simd import HAS_WIDE_REGISTERS
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.starts import read_starts
from rlgames.games.backgammon import GAME
from rlgames.games.batch import batch
from rlgames.players import Gnubg, Lookahead, Network, Pubeval, Random
from rlgames.search.lookahead import look_ahead
from rlgames.stats import mean_estimate

TRAINED = 40_000  # games


def peers() -> str:
    """Work per CPU second on one thread, beside peers."""
    gnubg_two_plies = partial(two_plies, player=Gnubg(plies=2))
    works = [  # with the rounds, and the games of a round for the peer and for us
        ("training games, 80 hidden units", training, "Open Sage's td_train", open_sage_training, 2, TRAINED, TRAINED),
        ("0-ply games of best against itself", zero_plies, "GNU Backgammon's rollout", gnubg_rollout, 7, 600, 2_048),
        ("2-ply decisions of best, 5 candidates", two_plies, "GNU Backgammon at 2 plies", gnubg_two_plies, 3, 4, 4),
    ]
    lines = []
    with ExitStack() as stack:
        ways = {"AVX-512" if HAS_WIDE_REGISTERS else "this CPU's": lambda work, games, seed: work(games, seed)}
        if HAS_WIDE_REGISTERS and sized(True, False):
            ways = {"AVX2": stack.enter_context(with_only_avx2())} | ways
        for name, ours, peer, theirs, rounds, their_games, our_games in works:
            for way in ways.values():
                way(ours, 2, 0)  # so that no timed run compiles
            measures = [partial(theirs, sized(their_games, 2))]
            measures += [partial(way, ours, sized(our_games, 2)) for way in ways.values()]
            speeds = np.array([[measure(seed) for measure in measures] for seed in range(sized(rounds, 1))])
            lines += [
                {
                    "work": name,
                    "vectors": vectors,
                    "peer": peer,
                    "rounds": rounds,
                    "the peer": f"{np.median(speeds[:, 0]):,.0f}",
                    "rlgames": f"{np.median(speeds[:, column]):,.0f}",
                    "ratio": spread(list(speeds[:, column] / speeds[:, 0]), ".1f"),
                }
                for column, vectors in enumerate(ways, 1)
            ]
    return (
        f"{table(lines)}\n\nMedians of the rounds, in which the programs take turns; the ratios' range is in "
        "brackets. Our players have their default settings, and so use the pruner. For AVX2, numba, torch and its BLAS "
        f"are held to those instructions, and the peers are not. Both trainers play {TRAINED:,} games from random "
        "weights. Ours learns in batches of 3,072 after each 100 games, and Open Sage after every move. "
        "The 2-ply players get the same decisions, of four games a round. GNU Backgammon is Debian's build, cubeless, "
        "with its default pruning, move filter and cache; a build for one CPU may be faster."
    )


def pruning() -> str:
    """What pruning costs `best`, in equity a decision."""
    evaluator, lines = loaded().evaluators["best"], []
    rare = np.random.default_rng(0).permutation(read_starts(GAME, "shipped:rare", "starts"))
    for plies, games, name, opponent, starts in (
        (0, 4_000, "against itself", None, None),
        (0, 4_000, "against novice", Network("novice"), None),
        (0, 4_000, "against pubeval", Pubeval(), None),
        (0, 4_000, "against random", Random(), None),
        (0, 4_000, "from shipped:rare", None, rare),
        (2, 60, "against itself", None, None),
    ):
        losses, changed, count = [], 0, 0
        with (
            Seat(Lookahead(plies=plies, prune=False), loaded()) as exact,
            Seat(Lookahead(plies=plies), loaded()) as fast,
        ):
            for turn in decisions(sized(games, 1), 200 + plies, opponent, starts):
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
        line = {"plies": plies, "games": name}
        line |= {"decisions": f"{count:,}", "changed": f"{changed / count:.2%}"}
        lines.append(
            line | {"mean loss": cost, "over 0.1": (each > 0.1).sum(), "worst loss": f"{each.max(initial=0):.3f}"}
        )
    return f"{table(lines)}\n\nThe judge is the same search with `prune=false`. Forced moves are not counted."


main(__file__, peers, time_to_strength, pruning, mcts, vector_env, own_models, ranks, cluster)
