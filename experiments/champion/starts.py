"""Make `td.starts=shipped:rare`: `python -m experiments.champion.starts checkpoints/rare_starts.txt`.

They are positions from self-play, of kinds that it seldom reaches. Half the games open with random moves, which send
many checkers back, and so lead to deeper backgames than good play does.
"""

import sys
from pathlib import Path

import numpy as np

import rlgames
from experiments.families import Family, belong, is_backgame, is_containment, is_crashed
from rlgames.arrays import Boards
from rlgames.games import load_game
from rlgames.models.backend import Backend
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.played import Played

NETWORK = "best_1"
GAMES, GAMES_AT_ONCE = 80_000, 4_000
RANDOM_TURNS = 30
GAME = load_game("backgammon")


KINDS: dict[str, tuple[Family, int]] = {  # with how many positions to take
    "backgames": (is_backgame, 8_000),
    "crashed boards": (is_crashed, 3_000),
    "containment": (is_containment, 3_000),
}


def one_from_each_game(played: Played, kind: Family, random: np.random.Generator) -> Boards:
    ours = played.states
    rows = random.permutation(np.flatnonzero(belong(ours, kind)))
    return ours[rows[np.unique(played.game[rows], return_index=True)[1]]]


def main(path: Path) -> None:
    network, random = rlgames.load(NETWORK), np.random.default_rng(0)
    found: dict[str, list[Boards]] = {name: [] for name in KINDS}
    for number, first in enumerate(range(0, GAMES, GAMES_AT_ONCE)):
        self_play = SelfPlay(LoadedPlayers(GAME, Backend()), seed=0, random_turns=RANDOM_TURNS * (number % 2))
        played = self_play.play(network, range(first, first + GAMES_AT_ONCE))[0]
        for name, (kind, _) in KINDS.items():
            found[name].append(one_from_each_game(played, kind, random))
    assert GAME.identify
    lines = ["# Made by experiments/champion/starts.py"]
    for name, (_, count) in KINDS.items():
        boards = np.unique(np.concatenate(found[name]), axis=0)
        print(f"{name}: {len(boards):,} found")
        lines += [f"# {name}", *(GAME.identify(board) for board in random.choice(boards, count, replace=False))]
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
