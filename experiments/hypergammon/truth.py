"""The product's estimates, held to exact values in `hypergammon_2`."""

import tempfile
from dataclasses import replace
from functools import cache

from experiments.hypergammon.tabled_search import against_perfect
from experiments.study import run, sized, table
from rlgames import api
from rlgames.evaluation.matches.play import Match, Scores
from rlgames.evaluation.matches.results import join, summarise
from rlgames.players import Lookahead, Network, Perfect, Player, Pubeval
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting.terminal import percent, points
from rlgames.stats import rate_estimate

ROUGH = (
    *("model.encoding=tesauro", "td.luck=false", "td.epsilon=0", "td.lam=0.7", "td.schedule=linear"),
    *("optim.lr=0.005", "games=30000"),
)
SEARCHES = ((1, 2), (1, 5), (2, 2), (2, 5))  # plies and candidates
MATCH_SIZES, GAMES = (20, 100, 500), 200_000


def _game() -> str:
    return sized("hypergammon_2", "hypergammon_1")


def rough() -> str:
    """A network that leaves search something to gain."""
    return run("hypergammon/rough", "train", f"game={_game()}", *ROUGH, "threads=1", "eval.opponents=[]")["checkpoint"]


@cache
def exact(player: Player, opponent: Player) -> float:
    with tempfile.TemporaryDirectory() as folder:
        settings = api.EvaluateSettings(
            game=_game(), player=player, opponent=opponent, exact=True, out=folder, threads=1
        )
        return api.evaluate(settings, quiet=True).ppg.mean


def _coverage(scores: Scores, loaded: LoadedPlayers, truth: float, size: int) -> tuple[str, str]:
    """Without and with luck. Pairs are independent, so one long match is as good as many short ones."""
    covered = []
    for first in range(0, len(scores.points), size // 2):
        part = slice(first, first + size // 2)
        result = summarise(scores._replace(points=scores.points[part], luck=scores.luck[part]), loaded.game)
        covered.append([each.low <= truth <= each.high for each in (result.ppg, result.adjusted.ppg)])
    raw, adjusted = (percent(rate_estimate(column)) for column in zip(*covered, strict=True))
    return raw, adjusted


def coverage() -> str:
    """How often the 95% interval of `evaluate` holds the exact ppg."""
    player, lines = Network(rough()), []
    loaded = LoadedPlayers.prepare(_game(), [player, Perfect()])
    for opponent, judge in ((Pubeval(), "perfect"), (Perfect(), "perfect"), (Perfect(), "the player's network")):
        match = Match(
            loaded, player, opponent, len(lines), judge="perfect" if judge == "perfect" else player.checkpoint
        )
        games = sized(GAMES if judge == "perfect" else GAMES // 2, MATCH_SIZES[-1])
        scores, truth = join(match.play(games, 1)), exact(player, opponent)
        for size in MATCH_SIZES:
            raw, adjusted = _coverage(scores, loaded, truth, size)
            line = {"opponent": opponent.label, "judge of luck": judge, "games": size}
            lines.append(line | {"matches": f"{scores.points.size // size:,}", "plain": raw, "with luck": adjusted})
    return f"The player is a rough network, from `{' '.join(ROUGH)}`.\n\n{table(lines)}"


def search() -> str:
    """What depth and candidates gain, exactly, beside what `compare` estimates."""
    alone, lines = Network(rough()), []
    with tempfile.TemporaryDirectory() as folder:
        grid = {"checkpoint": alone.checkpoint, "plies": [0, 1, 2], "candidates": [2, 5], "opponent": "perfect"}
        settings = api.CompareSettings(
            game=_game(), **grid, games=sized(200, 4), decision_games=sized(3000, 4), out=folder, threads=1
        )
        compared = api.compare(settings, quiet=True)
    loaded = LoadedPlayers.prepare(_game(), [alone, Perfect()])
    labels = {(row.plies, row.candidates): row.label for row in compared.rows}
    for plies, candidates in SEARCHES:
        ppg, agreement = against_perfect(loaded, Lookahead(alone.checkpoint, plies=plies, candidates=candidates))
        gain = ppg - exact(alone, Perfect())
        pair = (labels[plies, candidates], labels[0, 1], "decisions")
        found = next(each.ppg for each in compared.differences if (each.a, each.b, each.method) == pair)
        bias = replace(found, mean=found.mean - gain, low=found.low - gain, high=found.high - gain)
        line = {"plies": plies, "candidates": candidates, "exact gain": f"{gain:+.4f}"}
        lines.append(line | {"by decisions": points(found, 4), "its bias": points(bias, 4)})
        lines[-1]["tables agree"] = f"{agreement:.1%}"
    return (
        f"Against `perfect`, the same rough network has {exact(alone, Perfect()):+.4f} ppg. "
        f"Gains are in ppg over that. The differences by decisions come from 3,000 games. The exact gains take the "
        "search's moves from tables. The last column is how often, in 2,100 decisions, `lookahead` itself makes the "
        f"same move.\n\n{table(lines)}"
    )
