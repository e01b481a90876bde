"""Whether the luck-adjusted intervals of a learning curve hold."""

import statistics
import time
from pathlib import Path

import numpy as np

from experiments.intervals.simulation import series_from, share_missing
from experiments.study import ppg, run, sized, table
from rlgames import api
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.results import join, summarise
from rlgames.models.checkpoint import checkpoint_path
from rlgames.players import Network
from rlgames.players.loaded import LoadedPlayers

_LONG_MATCH, _DRAWS = 2000, 2000
_SIZES = (10, 36, 120)  # of the smallest match, and of a point and the last point of `games=30000`


def _networks() -> dict[str, str]:
    """From one that plays at random to the best."""
    found = {}
    for games in (100, 500):
        trained = run(f"intervals/weak-{games}", "train", f"games={games}", "eval.opponents=[]")
        found["untrained"] = str(checkpoint_path(Path(trained["folder"]), 0))
        found[f"after {games} games"] = trained["checkpoint"]
    return found | {name: name for name in ("novice", "best_2")}


def _short_matches(scores: Scores, loaded: LoadedPlayers, games: int) -> str:
    rng, truth = np.random.default_rng(0), summarise(scores, loaded.game).adjusted
    draws = (series_from(scores, rng.integers(len(scores.points), size=games // 2)) for _ in range(sized(_DRAWS, 2)))
    results = [summarise(each, loaded.game) for each in draws]
    held = [
        1 - share_missing([getattr(each.adjusted, name) for each in results], getattr(truth, name).mean)
        for name in ("ppg", "win_rate")
    ]
    adjusted = statistics.median(each.adjusted.ppg.margin for each in results)
    return (
        f"{held[0]:.1%}, {held[1]:.1%}, ±{adjusted:.2f} (±{statistics.median(each.ppg.margin for each in results):.2f})"
    )


def luck() -> str:
    """Whether luck-adjusted points against MCTS keep their coverage, however bad the network is."""
    usual, games, lines = api.TrainSettings().eval, sized(_LONG_MATCH, 4), []
    for name, checkpoint in _networks().items():
        player, opponent = Network(checkpoint), usual.players["mcts"]
        loaded = LoadedPlayers.prepare("backgammon", [player, opponent, Network(usual.judge)])
        match = Match(loaded, player, opponent, 0, judge=usual.judge)
        match.play_pairs(range(1))  # which compiles
        started, scores = time.process_time(), join(match.play(games, 1))
        result, seconds = summarise(scores, loaded.game), time.process_time() - started
        line = {"network": name, "ppg": ppg(vars(result.ppg)), "luck-adjusted": ppg(vars(result.adjusted.ppg))}
        line["CPU ms a game"] = f"{1000 * seconds / games:.1f}"
        line["of which mcts"] = f"{1000 * result.cpu_seconds.opponent / games:.1f}"
        lines.append(line | {f"{size} games": _short_matches(scores, loaded, size) for size in _SIZES})
    return (
        f"Each network plays {_LONG_MATCH:,} games against the default `mcts` opponent, with `{usual.judge}` as the "
        f"judge. Each cell on the right draws {_DRAWS:,} short matches from those pairs of games. It has how many of "
        "their luck-adjusted intervals hold the long match's figure, for ppg and for the win rate. Then comes the "
        f"median half width for ppg, and in brackets that with the luck left in.\n\n{table(lines)}"
    )
