"""Positions and moves as Python values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlgames.arrays import Boards
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats import identifiers
from rlgames.games.backgammon.formats.notation import move_text
from rlgames.games.backgammon.formats.svg import svg
from rlgames.games.backgammon.game import GAME, afterstates, flipped
from rlgames.games.backgammon.moves import PASS
from rlgames.games.batch import moves_of


@dataclass(frozen=True, repr=False)
class Position:
    """A board seen by the player on roll. Each side counts its checkers on its own points 1 to 24 and its bar."""

    on_roll: tuple[int, ...]
    opponent: tuple[int, ...]

    def __post_init__(self) -> None:
        on_roll, opponent = identifiers.counts_of(self.board)
        object.__setattr__(self, "on_roll", on_roll)
        object.__setattr__(self, "opponent", opponent)

    @classmethod
    def parse(cls, text: str) -> "Position":
        """Read a Position ID or an XGID, bare or as GNU Backgammon and XG copy it."""
        return cls(*identifiers.counts_of(identifiers.parse(text).state))

    @property
    def board(self) -> Boards:
        """The 28 signed bytes that kernels and encodings work on."""
        return identifiers.board_of(self.on_roll, self.opponent)

    @property
    def id(self) -> str:
        return identifiers.position_id(self.board)

    @property
    def xgid(self) -> str:
        return identifiers.xgid(self.board)

    @property
    def is_over(self) -> bool:
        return not any(self.on_roll) or not any(self.opponent)

    def legal_moves(self, dice: Sequence[int]) -> list["Move"]:
        """One move for each distinct result. There are none if the roll is blocked or the game is over."""
        board = self.board
        moves = moves_of(GAME, board, roll_of(dice))
        if self.is_over or moves[0] == PASS:
            return []
        boards = flipped(afterstates(board[None], moves, np.array([0, len(moves)])))
        return [
            Move(move_text(board, move), Position(*identifiers.counts_of(after)))
            for move, after in zip(moves, boards, strict=True)
        ]

    def _repr_svg_(self) -> str:
        return svg(self.board)

    def __repr__(self) -> str:
        return f"Position.parse({self.id!r})"


@dataclass(frozen=True)
class Move:
    """A legal move. It prints in standard notation."""

    notation: str
    after: Position  # with the opponent on roll

    def __str__(self) -> str:
        return self.notation
