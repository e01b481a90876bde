"""Make `td.starts=shipped:rare`: `python -m experiments.champion.starts checkpoints/rare_starts.txt`.

They are positions from self-play, of kinds that it seldom reaches. Half the games open with random moves, which send
many checkers back, and so lead to deeper backgames than good play does.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import rlgames
from rlgames.arrays import Boards, Flags, Ints
from rlgames.games import load_game
from rlgames.games.backgammon.board import BAR, OFF
from rlgames.games.batch import batch
from rlgames.models.backend import Backend
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.played import Played

NETWORK = "best_1"
GAMES, GAMES_AT_ONCE = 80_000, 4_000
RANDOM_TURNS = 30
GAME = load_game("backgammon")


def own_checkers(boards: Boards) -> Ints:
    """[n, 26]: the mover's, by their distance from home. Column 0 is those that are off."""
    return boards[:, : BAR + 1].clip(min=0).astype(np.int64)


def pips(boards: Boards) -> Ints:
    return own_checkers(boards) @ np.arange(BAR + 1)


def last_checker(boards: Boards) -> Ints:
    return (np.arange(BAR + 1) * (own_checkers(boards) > 0)).max(axis=1)


def is_backgame(ours: Boards, theirs: Boards) -> Flags:
    """We hold two points in their home board, and are far behind."""
    return ((ours[:, 19:25] >= 2).sum(axis=1) >= 2) & (pips(ours) - pips(theirs) >= 70)


def is_crashed(ours: Boards, theirs: Boards) -> Flags:
    """Many of our checkers are buried, while some have yet to escape."""
    return (own_checkers(ours)[:, 1:3].sum(axis=1) >= 6) & (last_checker(ours) >= 19)


def is_containment(ours: Boards, theirs: Boards) -> Flags:
    """We were hit after we had begun to bear off."""
    return (ours[:, OFF] > 0) & (last_checker(ours) >= 19)


KINDS: dict[str, tuple[Callable[[Boards, Boards], Flags], int]] = {  # with how many positions to take
    "backgames": (is_backgame, 8_000),
    "crashed boards": (is_crashed, 3_000),
    "containment": (is_containment, 3_000),
}


def one_from_each_game(played: Played, kind: Callable[[Boards, Boards], Flags], random: np.random.Generator) -> Boards:
    """Positions with contact in which either side is of this kind."""
    ours, theirs = played.states, batch(GAME).positions_after(played.states)
    has_contact = last_checker(ours) + last_checker(theirs) > BAR
    rows = random.permutation(np.flatnonzero(has_contact & (kind(ours, theirs) | kind(theirs, ours))))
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
