"""Learn the cube for money play, beside a value network that stays as it is.

Games are played without the cube. Each afterstate gets a target for each state of the cube: the mean, over the
opponent's rolls, of the equity after that roll's best move and the right cube action. That is a return with the luck
taken out. As in TD(λ), a share λ of the next afterstate's error is then passed back to it.

The equities are those that a player uses, within the bounds of the rules. The head learns the target less the formula.
"""

import numpy as np
from torch import Tensor

from rlgames.arrays import Doubles, Floats, States
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.games.stakes import MINE, THEIRS, Stakes
from rlgames.games.turns import Columns
from rlgames.models.evaluator import CAREFUL, CubeColumn
from rlgames.parallel import ranges
from rlgames.search.cube.match_equities import match_equities
from rlgames.search.cube.model import CubeModel, CubeValues
from rlgames.search.lookahead import best_for_every_event
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.algorithm import Algorithm
from rlgames.training.selfplay.games import Round

# For each CubeColumn: stakes that have it, and the column in which the other player sees the same cube.
_STAKES = (Stakes(owner=MINE), Stakes(), Stakes(jacoby=True), Stakes(owner=THEIRS))
_TURNED = [CubeColumn.OPPONENT_OWNS, CubeColumn.CENTRED, CubeColumn.CENTRED_JACOBY, CubeColumn.OWNED]
_POSITIONS_AT_ONCE = 512


class Cube(Algorithm):
    @classmethod
    def require_playable(cls, game: Game) -> None:
        game.cube_rules("algorithm=cube")

    def describe(self) -> list[str]:
        return ["Only the cube is learnt. The network's outcomes, and so its cubeless play, stay as they are."]

    def collect(self, actor: FrozenNetwork, games: Round) -> Columns:
        played, model = games.play(actor), CubeModel(actor.evaluator.pruned(CAREFUL), match_equities(None))
        assert played.outcomes is not None
        rows = np.flatnonzero(~played.done)
        after, outcomes = played.afterstates[rows], played.outcomes[rows]
        equities = _no_double(model, played.afterstates, played.outcomes)
        errors = np.zeros_like(equities)
        errors[rows] = _one_roll(model, after) - equities[rows]
        is_followed = ~played.is_last & ~np.roll(played.explored, -1)
        for turn in range(played.turn.max() - 1, -1, -1):
            now = np.flatnonzero((played.turn == turn) & is_followed)
            errors[now] += games.lam * _passed_back(equities[now + 1], errors[now + 1])
        targets = (equities + errors)[rows] - model.by_formula(after, outcomes)
        return {"afterstates": after, "outcomes": outcomes, "targets": targets.astype(np.float32)}

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        encoded = self.module.encoding(batch["afterstates"].clone()).detach()
        loss: Tensor = (self.module.cube(encoded, batch["outcomes"]) - batch["targets"]).square().mean()
        return loss


def _no_double(model: CubeModel, after: States, outcomes: Floats) -> Doubles:
    """[n, CubeColumn], for the next player."""
    at = model.no_double(after, outcomes, has_money=True)
    return np.column_stack([at(stakes.rows(len(after))) for stakes in _STAKES])


def _cube_values(equities: Doubles) -> CubeValues:
    """Each of its parts is [n, CubeColumn]."""
    may_double = np.where([stakes.may_double for stakes in _STAKES], 1, np.nan)
    return CubeValues(equities, 2 * equities[:, [CubeColumn.OPPONENT_OWNS]] * may_double, np.ones_like(equities))


def _one_roll(model: CubeModel, after: States) -> Doubles:
    """As `_no_double`, one turn ahead."""
    game, means = model.evaluator.game, np.empty((len(after), len(CubeColumn)))
    for block in ranges(len(after), _POSITIONS_AT_ONCE):
        rows = slice(block.start, block.stop)
        replies = best_for_every_event(model.evaluator, batch(game).positions_after(after[rows]))
        scores = -_cube_values(_no_double(model, replies.after, replies.outcomes)).best[:, _TURNED]
        means[rows] = np.einsum("r,nrc->nc", game.probabilities_on(1), scores.reshape(len(block), game.events, -1))
    return means


def _passed_back(equities: Doubles, errors: Doubles) -> Doubles:
    """What errors in some equities change for the player before, if the cube actions stay. A pass is worth 1 anyway."""
    values = _cube_values(equities)
    changes = np.where(values.doubles, values.takes * 2 * errors[:, [CubeColumn.OPPONENT_OWNS]], errors)
    return -changes[:, _TURNED]
