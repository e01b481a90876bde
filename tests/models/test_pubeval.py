import numpy as np

from rlgames.games.backgammon import Position
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.models import pubeval
from tests.support import (
    afterstates,
    flipped,
    rows,
)


def test_pubeval_agrees_with_other_implementations():
    for row in rows("pubeval_choices"):
        board = Position.parse(row["position"]).board[None]
        after = afterstates(board, pubeval.choose(board, np.array([roll_of(row["dice"])])), np.arange(2))
        assert dict(row["moves"])[position_id(flipped(after)[0])] == 0, row
