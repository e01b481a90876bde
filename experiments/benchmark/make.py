"""Make `shipped:benchmark`: `python -m experiments.benchmark.make PARTS [THREADS]`.

It adds parts to checkpoints/benchmark.jsonl.gz until that has so many. Each is a sample of its own, of 500 decisions,
which `label` values in about 20 CPU minutes. A part that was stopped goes on from its folder under runs/.
"""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from experiments.families import belong, has_contact, is_backgame, is_containment, is_crashed
from rlgames import api
from rlgames.evaluation.positions.label_sources import Question, draw_questions
from rlgames.folders import write_atomically
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import DICE
from rlgames.players import Network, Player, Pubeval, Rollout
from rlgames.players.loaded import LoadedPlayers

FILE, PARTS = Path(__file__).parents[2] / "checkpoints/benchmark.jsonl.gz", Path(__file__).with_name("parts.csv")
RUNS = Path("runs/benchmark")
SEED = 27_000  # of part 0. Nothing else uses these seeds
JUDGE = Rollout("best_2", 20, 2592, 15, drop=5, tolerance=0.0002, window=0.32, filter_plies=2, searched_turns=2)
STRONG, WEAK = Network("best_2"), Network("novice")
POOL: dict[tuple[Player, Player], int] = {  # how many decisions the games of each pairing offer to a part
    (STRONG, STRONG): 10_000,
    (STRONG, WEAK): 4_000,
    (STRONG, Pubeval()): 4_000,
    (WEAK, Pubeval()): 2_000,
}
QUOTAS = {"contact": 360, "race": 40, "backgame": 40, "crashed board": 35, "containment": 25}  # of a part
_ORDINARY_DECISIONS = 100_000
_GAMES_OF_PAIRING = 10_000  # more than a pairing plays, so that games get numbers of their own


def classes_of(questions: list[Question]) -> np.ndarray:
    positions = np.array([each.state for each in questions])
    rare = {"containment": is_containment, "backgame": is_backgame, "crashed board": is_crashed}
    tests = {"race": ~has_contact(positions)} | {name: belong(positions, family) for name, family in rare.items()}
    return np.select(list(tests.values()), list(tests), "contact")


def drawn(players: tuple[Player, Player], decisions: int, seed: int) -> list[Question]:
    return draw_questions(LoadedPlayers.prepare(GAME, players), players, decisions, seed)


def positions_of(part: int) -> list[dict[str, Any]]:
    """Each class's quota from the pool, in random order."""
    pool, games = [], []
    for number, (players, decisions) in enumerate(POOL.items(), part * len(POOL)):
        pool += (questions := drawn(players, decisions, 10 * SEED + number))
        games += [number * _GAMES_OF_PAIRING + each.carried["game"] for each in questions]
    random, classes = np.random.default_rng(SEED + part), classes_of(pool)
    taken = [random.choice(np.flatnonzero(classes == name), quota, replace=False) for name, quota in QUOTAS.items()]
    assert GAME.identify
    return [
        {"position": GAME.identify(pool[i].state), "dice": DICE[pool[i].event].tolist()}
        | {"class": str(classes[i]), "game": games[i]}
        for i in random.permutation(np.concatenate(taken))
    ]


def labelled(part: int, threads: int | None) -> Any:
    folder, positions = RUNS / f"part-{part}", RUNS / f"part-{part}.jsonl"
    if folder.exists():
        return api.resume_labelling(folder, {"threads": threads})
    RUNS.mkdir(parents=True, exist_ok=True)
    positions.write_text("".join(json.dumps(row) + "\n" for row in positions_of(part)))
    keys = {"positions": str(positions), "seed": SEED + part, "out": str(folder), "threads": threads}
    return api.label(api.LabelSettings(player=JUDGE, **keys))


def weights() -> dict[str, float]:
    """Each class's share of the decisions in the strong player's own games, over its share of the file."""
    counts = Counter(classes_of(drawn((STRONG, STRONG), _ORDINARY_DECISIONS, SEED - 1)).tolist())
    size = sum(QUOTAS.values())
    return {name: round(counts[name] / _ORDINARY_DECISIONS / (quota / size), 3) for name, quota in QUOTAS.items()}


def main(parts: int, threads: int | None = None) -> None:
    rows = [json.loads(line) for line in gzip.decompress(FILE.read_bytes()).splitlines()] if FILE.exists() else []
    weight_of = {row["class"]: row["weight"] for row in rows} or weights()
    for part in range(len(rows) // sum(QUOTAS.values()), parts):
        result = labelled(part, threads)
        new = map(json.loads, Path(result.file).read_text().splitlines())
        for row in new:
            del row["outcomes"]  # which only a student needs, and none may learn from this file
            rows.append(row | {"weight": weight_of[row["class"]]})
        text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
        write_atomically(FILE, gzip.compress(text.encode(), mtime=0))
        with PARTS.open("a") as file:
            file.write("part,decisions,cpu_seconds\n" * (part == 0))
            file.write(f"{part},{result.decisions},{result.cpu_seconds:.0f}\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
