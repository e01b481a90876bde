"""How the shipped `best` was trained, and how strong it is."""

import shlex

from experiments.champion.accuracy import snakes, values
from experiments.champion.cost import STAGES, curve, level
from experiments.results_page import main
from experiments.study import ppg, rate, run, table
from rlgames.evaluation.history import Parent
from rlgames.models.checkpoint import digest_of, read_checkpoint
from rlgames.training.schedules import learning_rate_at
from rlgames.training.settings import TrainSettings


def record() -> str:
    """How each stage was trained."""
    lines = []
    for preset, path in STAGES.items():
        network, records = read_checkpoint(str(path))
        weights = digest_of(network)
        total, settings = Parent.of_checkpoint(weights, records), TrainSettings.from_stored(records["config"])
        games = records["progress"]["games"]
        last_rate = learning_rate_at(settings.optim, games / settings.games)  # a stage may have been stopped early
        lines.append(
            {
                "preset": preset,
                "weights": weights,
                "parameters": f"{sum(each.numel() for each in network.parameters()):,}",
                "games": f"{games:,}",
                "learning rate": f"{settings.optim.lr:.2e} to {last_rate:.2e}",
                "games in all": f"{total.games:,}",
                "CPU hours in all": f"{total.cpu_seconds / 3600:.1f}",
            }
        )
    return (
        f"{table(lines)}\n\nThese figures are from each file's own metadata, which also holds all its settings. "
        "`champion` made `best_1`, `champion_5` made `best`, and `champion_cube` made `best_cube`. "
        "The other stages' weights are in `experiments/champion/stages`."
    )


def matches() -> str:
    """`best` against pubeval and `best_1`, and against GNU Backgammon and Open Sage at the same depth."""
    one_ply, two_plies = (("player=lookahead", f"player.plies={plies}", f"opponent.plies={plies}") for plies in (1, 2))
    rows = {
        "pubeval": ("games=20000", "seed=3000"),
        "best_1": ("opponent=network", "opponent.checkpoint=best_1", "games=8000", "seed=3005"),
        "gnubg-0": ("opponent=gnubg", "games=24000", "seed=3001"),
        "gnubg-1": ("opponent=gnubg", *one_ply, "games=2000", "seed=3002"),
        "gnubg-2": ("opponent=gnubg", *two_plies, "player.prune=true", "games=800", "seed=3003"),
        "sage-0": ("opponent=sage", "games=8000", "seed=3006"),
    }
    lines = []
    for name, words in rows.items():
        match = run(f"champion/{name}", "evaluate", *words, "luck=true", resumable=True)
        lines.append(
            {
                "rlgames evaluate luck=true": shlex.join(words),
                "luck-adjusted ppg": ppg(match["adjusted"]["ppg"]),
                "luck-adjusted wins": rate(match["adjusted"]["win_rate"]),
                "raw ppg": ppg(match["ppg"]),
                "raw wins": rate(match["win_rate"]),
            }
        )
    return f"{table(lines)}\n\nAll play is cubeless, on dice that played no part in choosing the network."


main(__file__, record, matches, level, curve, values, snakes)
