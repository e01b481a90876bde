"""Whether a run from `init` keeps what its checkpoint knows, and still learns."""

from typing import NamedTuple

import rlgames
from experiments.study import RUNS, run, sized, table
from rlgames.folders import read_config
from rlgames.reporting.terminal import points
from rlgames.stats import Estimate

SEED = "seed=12"  # the rule was chosen on seeds 0, 1 and 11
QUIET = ("threads=1", "eval.opponents=[]")
LUCK_FREE = ("luck=true", "games=3000")
PRUNED = ("player.prune=true", "opponent.prune=true", *LUCK_FREE)
OPENINGS = ("random_turns=4", "games=40000")
HYPERGAMMON = "game=hypergammon_1"


class Case(NamedTuple):
    name: str
    init: str
    match: tuple[str, ...]  # against the checkpoint
    training: tuple[str, ...] = ()
    games: int = 1500


def _trained(name: str, *words: str) -> str:
    return str(run(f"learning/training_on/{name}", "train", *words, SEED, *QUIET)["checkpoint"])


def _cases() -> list[Case]:
    default = _trained("default", "games=30000")
    quick = _trained("quick", "games=8000", "td.luck=true", "model.pruner=32", "optim.batch_size=512")
    small = _trained("hypergammon", HYPERGAMMON)
    with_cube = _trained("cube", HYPERGAMMON, "algorithm=cube", f"init={small}")
    rlgames.save(rlgames.load("best").module, bare := RUNS / "learning/training_on/bare.safetensors")
    wider = ("grow=true", "model.hidden=[512,256,128]", "model.pruner=64")
    return [
        Case("best", "best", PRUNED),
        Case("best, saved with no record of its training", str(bare), PRUNED),
        Case("best_1", "best_1", PRUNED),
        Case("best_1", "best_1", PRUNED, wider),
        Case("novice", "novice", LUCK_FREE),
        Case("a default run of 30,000 games", default, LUCK_FREE),
        Case("8,000 games with luck, a pruner and batches of 512", quick, PRUNED),
        Case("best", "best", OPENINGS, ("game=connect_four",)),
        Case("best", "best", OPENINGS, ("game=tic_tac_toe",)),
        Case("a default run", small, ("exact=true",), (HYPERGAMMON,)),
        Case("a default run", small, ("exact=true", "cube=true"), (HYPERGAMMON, "algorithm=cube")),
        Case("that with a default cube", with_cube, ("exact=true", "cube=true"), (HYPERGAMMON, "algorithm=cube")),
        Case("best", "best", PRUNED, ("optim.lr=0.005",)),
        Case("best", "best", PRUNED, games=20_000),
        Case("a default run of 30,000 games", default, LUCK_FREE, games=100_000),
    ]


def _line(number: int, case: Case) -> dict[str, str]:
    name = f"learning/training_on/{number}"
    trained = run(name, "train", f"init={case.init}", *case.training, f"games={case.games}", SEED, *QUIET)
    game = [word for word in case.training if word.startswith("game=")]
    players = (f"player.checkpoint={trained['checkpoint']}", "opponent=network", f"opponent.checkpoint={case.init}")
    match = run(f"{name}-judged", "evaluate", *game, *players, *case.match, "threads=1", SEED)
    return {
        "checkpoint": case.name,
        "other keys": " ".join(case.training),
        "games": f"{case.games:,}",
        "rate": f"{read_config(RUNS / name)['optim']['lr']:g}",
        "ppg against the checkpoint": points(Estimate.from_dict((match.get("adjusted") or match)["ppg"]), 4),
    }


def training_on() -> str:
    """Training on from a checkpoint, by `init`."""
    lines = [_line(number, case) for number, case in enumerate(_cases()[:: sized(1, 3)])]
    return (
        f"{table(lines)}\n\nEach row is one run, with `{SEED}`, which played no part in choosing the rule for the "
        "rate. The intervals leave out the noise of training. "
        "Backgammon's matches have 3,000 games and are luck-adjusted, "
        "and a network with a pruner plays with it. Hypergammon's results are exact, and with the cube where that is "
        "learnt. The other games' matches have 40,000 games, from openings of four random moves."
    )
