"""The value network: an encoding, a body and a head, and perhaps a pruner and a cube head beside them.

An encoding turns a game's afterstates [n, size] into the body's inputs, on the same device.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.games import DEFAULT_GAME, load_game
from rlgames.games.batch import batch, sample_afterstates
from rlgames.games.checks import checked_afterstates
from rlgames.games.contract import ONGOING, Game
from rlgames.games.options import Options
from rlgames.models.bodies import Mlp, ResNet
from rlgames.models.cube_head import CubeHead
from rlgames.models.heads import head_for
from rlgames.models.settings import ModelSettings
from rlgames.models.stored import StoredNetwork
from rlgames.own_code import is_own, load, user_code_errors, with_options

_TRIED_EVERY = 37  # of the sample afterstates
_AGREEMENT = 1e-3  # in a probability, which leaves room for the rounding of another device


class _Function(nn.Module):
    """An encoding that is written as a plain function."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, boards: Tensor) -> Tensor:
        return self.function(boards)


class ValueNetwork(StoredNetwork):
    """Gives the outcomes [n, outcomes] of afterstates [n, size], for the player who moved.

    With `model.policy`, it plays by its pruner's scores of afterstates. Without a pruner, its body then scores each
    action of the player who moves next. Its first weights follow `seed`. It imports its settings' own code.
    """

    points: Tensor

    def __init__(self, settings: ModelSettings, seed: int = 0, game: Game | None = None) -> None:
        super().__init__(game or load_game(DEFAULT_GAME), settings)
        self.register_buffer("points", torch.tensor(self.game.outcomes.points), persistent=False)
        self.head = head_for(settings.head, self.game)
        self.rules = _twin(self.game, "tensor_rules", compiled_results_and_limits)
        self.legal_actions = _twin(self.game, "tensor_actions", compiled_legal_actions)
        self.fast_first_layer: Callable[[nn.Module, Tensor], Tensor] | None = None  # for learning on the CPU
        has_actions = settings.policy and not settings.pruner
        if has_actions and not self.game.has_fixed_actions:
            raise InputError(f"model.pruner: a policy in {self.game.name} scores afterstates, and needs units for that")
        self.actions = len(self.game.actions or ()) if has_actions else 0
        with self.seeded(seed):
            with torch.device("cpu"):  # also when only the shapes of the body are wanted
                self.encoding, sample = _encoding(settings.encoding, self.game)
            self.body = _body(settings, self.game, sample, self.head.size + self.actions + settings.extra_outputs)
            self.pruner = Mlp((sample[0].numel(), settings.pruner, 1), "relu") if settings.pruner else None
            self.cube = None
            if settings.cube:
                self.game.cube_rules("model.cube")
                self.cube = CubeHead(sample[0].numel(), self.game.outcomes.count, settings.cube)

    def forward(self, after: Tensor) -> Tensor:
        """The outcomes as an evaluator gives them: the `estimates`, within the rules."""
        after = self._tensor(after)
        return self.within_rules(self.estimates(after), *self.rules(after))

    def outcomes_and_policy(self, after: Tensor) -> tuple[Tensor, Tensor]:
        """Also the probability [n, actions] of each reply: 0 if it is illegal, or the game is over."""
        if not self.actions:
            raise InputError("this network has no policy over numbered actions")
        after = self._tensor(after)
        (estimates, odds), (results, limits) = self.estimates_and_policy(after), self.rules(after)
        are_legal = self.legal_actions(after) & (results[:, None] == ONGOING)
        policy = odds.masked_fill(~are_legal, torch.finfo(odds.dtype).min).softmax(dim=1) * are_legal
        return self.within_rules(estimates, results, limits), policy

    def estimates(self, after: Tensor) -> Tensor:
        """The outcomes as the weights alone give them."""
        return self.estimates_and_policy(after)[0]

    def estimates_and_policy(self, after: Tensor) -> tuple[Tensor, Tensor]:
        """The policy [n, actions] is log odds, also of moves that are not legal. Without one it has no columns."""
        scores, policy = self._parts(self._scores(self.body, after))
        return self.head.outcomes(scores), policy

    def within_rules(self, estimates: Tensor, results: Tensor, limits: Tensor) -> Tensor:
        """Make finished games exact, and give the share of an impossible outcome to that side's next smaller result.

        `results` [n] are the mover's points or ONGOING. `limits` [n, 2] are the most that the mover can still win,
        and can still lose.
        """
        shares, points = list(estimates.unbind(dim=1)), self.game.outcomes.points.tolist()
        for place in range(len(points) // 2 - 1):
            for side, larger, smaller in ((0, place, place + 1), (1, -1 - place, -2 - place)):
                moved = shares[larger] * (limits[:, side] < int(points[place]))
                shares[larger], shares[smaller] = shares[larger] - moved, shares[smaller] + moved
        certain = (results[:, None] == self.points).to(estimates.dtype)
        return torch.where(results[:, None] == ONGOING, torch.stack(shares, dim=1), certain)

    def loss(self, after: Tensor, targets: Tensor, equity_weight: float = 0.0) -> Tensor:
        """The head's loss, plus `equity_weight` times the mean squared error of the equity."""
        return self.loss_and_policy(after, targets, equity_weight)[0]

    def loss_and_policy(self, after: Tensor, targets: Tensor, equity_weight: float = 0.0) -> tuple[Tensor, Tensor]:
        """Both from one pass through the body."""
        scores, policy = self._parts(self._learning_scores(self.body, after))
        if not equity_weight:
            return self.head.loss(scores, targets), policy
        return self._loss_and_errors(scores, targets, equity_weight)[0], policy

    def loss_and_errors(self, after: Tensor, targets: Tensor, equity_weight: float = 0.0) -> tuple[Tensor, Tensor]:
        """Also how far each afterstate's equity [n] is above that of its target."""
        scores, _ = self._parts(self._learning_scores(self.body, after))
        return self._loss_and_errors(scores, targets, equity_weight)

    def pruner_scores(self, after: Tensor) -> Tensor:
        """[n]: among the moves of one roll, the log odds of being the best, or of being the policy's choice."""
        assert self.pruner is not None
        return self._learning_scores(self.pruner, after)[:, 0]

    def estimated_equities(self, after: Tensor) -> Tensor:
        """[n]: those by which it plays, within the rules, for a loss."""
        estimates = self.head.outcomes(self._parts(self._learning_scores(self.body, after))[0])
        return self.within_rules(estimates, *self.rules(after)) @ self.points

    def action_scores(self, after: Tensor) -> Tensor:
        """[n, actions]: the log odds of the next player's moves, legal or not."""
        return self._parts(self._learning_scores(self.body, after))[1]

    def extra_outputs(self, after: Tensor) -> Tensor:
        """[n, model.extra_outputs]: the body's scores to which only a user's algorithm gives a meaning."""
        return self._learning_scores(self.body, self._tensor(after))[:, self.head.size + self.actions :]

    def answers(self, after: States) -> Tensor:
        was_training = self.training
        with torch.no_grad(), self.seeded(0):
            estimates = self.eval().estimates(torch.tensor(after, device=self.points.device))
        self.train(was_training)
        return estimates.float().cpu()

    def require_storable(self) -> None:
        """Raise an `InputError` unless its settings and weights, which are all that a file holds, make it again."""
        if not self.is_finite():
            raise InputError("the module's weights are not all finite numbers")
        twin, after = ValueNetwork(self.settings, game=self.game), sample_afterstates(self.game)[::_TRIED_EVERY]
        with suppress(InputError):
            twin.require_fit(self.state_dict())
            twin.load_state_dict(self.state_dict())
            if twin.answers(after).allclose(self.answers(after), 0, _AGREEMENT):
                return
        raise InputError("the module's layers or number types have been changed, so no checkpoint can hold it")

    def _tensor(self, after: Tensor | States) -> Tensor:
        """An array is copied, since torch warns of one that is read-only, as an environment's are."""
        return torch.as_tensor(after.copy() if isinstance(after, np.ndarray) else after, device=self.points.device)

    def _loss_and_errors(self, scores: Tensor, targets: Tensor, equity_weight: float) -> tuple[Tensor, Tensor]:
        errors = self.points @ (self.head.outcomes(scores) - targets).T
        return self.head.loss(scores, targets) + equity_weight * errors.square().mean(), errors

    def _parts(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Those for the head, and those for the actions."""
        return scores[:, : self.head.size], scores[:, self.head.size : self.head.size + self.actions]

    def _learning_scores(self, body: nn.Module, after: Tensor) -> Tensor:
        if self.fast_first_layer and isinstance(body, Mlp):
            return body.from_sums(self.fast_first_layer(body.layers[0], after), batch_last=True)
        return self._scores(body, after)

    def _scores(self, body: nn.Module, after: Tensor) -> Tensor:
        # The states share memory with games in play, and a user's encoding might write to them.
        inputs = self.encoding(after.clone() if self.own_code else after)
        if body is self.pruner:  # a user's encoding may give any shape and type
            inputs = inputs.flatten(1).to(self.points.dtype)
        if self.points.dtype != torch.float32 and inputs.is_floating_point():  # as after `module.bfloat16()`
            inputs = inputs.to(self.points.dtype)
        scores: Tensor = body(inputs)
        return scores


def _twin(game: Game, field: str, compiled: Callable[..., Any]) -> Callable[..., Any]:
    """The game's own version of some rules in torch, or else its compiled ones."""
    code = getattr(game, field)
    return load(code) if isinstance(code, str) else code or partial(compiled, game)


def _tried(module: nn.Module, inputs: Tensor) -> Tensor:
    for rows in (inputs[:1], inputs):
        with torch.no_grad():
            outputs: Tensor = module.eval()(rows.clone())
        if not isinstance(outputs, Tensor) or outputs.dim() < 2 or len(outputs) != len(rows):
            raise TypeError("it must return a tensor with one row for each board, also for a single board")
    module.train()
    return outputs


def new_encoding(name: str, game: Game) -> nn.Module:
    """With the size of its second axis as `inputs`."""
    encoding, sample = _encoding(name, game)
    vars(encoding)["inputs"] = sample.shape[1]
    return encoding


def _encoding(name: str, game: Game) -> tuple[nn.Module, Tensor]:
    """The encoding, and what it makes of two states."""
    code = _encoding_code(name, game)
    with user_code_errors(f"the encoding {name}", InputError):
        made = with_options(code, {})
        encoding = made if isinstance(made, nn.Module) else _Function(made)
        return encoding, _tried(encoding, torch.from_numpy(game.start).repeat(2, 1))


def _body(settings: ModelSettings, game: Game, sample: Tensor, outputs: int) -> nn.Module:
    if not is_own(settings.body):
        if sample.dim() != 2 or sample.dtype != torch.float32:
            given = f"{sample.dtype} {['n', *sample.shape[1:]]}"
            raise InputError(f"the body needs float32 [n, inputs], and {settings.encoding} gives {given}")
        if settings.body == "mlp":
            return Mlp((sample.shape[1], *settings.hidden, outputs), settings.activation)
        return ResNet(_planes(settings, game, sample.shape[1]), settings.hidden, outputs, settings.activation)
    code = load(settings.body)
    with user_code_errors(f"the body {settings.body}", InputError):
        body = code(sample.shape[1], outputs, **settings.options)
        if not isinstance(body, nn.Module):
            raise TypeError("it must make a torch.nn.Module")
        if (shape := _tried(body, sample).shape[1:]) != (outputs,):
            raise TypeError(f"it must return {outputs} scores for each board, not {list(shape)}")
    return body


def _planes(settings: ModelSettings, game: Game, inputs: int) -> tuple[int, int, int]:
    if game.grid is None:
        raise InputError(f"model.body: resnet needs the game's `grid`, and {game.name} gives none")
    rows, columns = game.grid
    if settings.encoding == "bits" or inputs % (rows * columns):
        raise InputError(f"model.body: resnet needs planes of {rows} × {columns}, and {settings.encoding} gives none")
    return inputs // (rows * columns), rows, columns


def bits(states: Tensor) -> Tensor:
    """An input for each binary digit of each number. It fits any game, and knows nothing about it."""
    digits = torch.iinfo(states.dtype).bits
    masks = 1 << torch.arange(min(digits, 63), device=states.device)
    return (states.long()[:, :, None] & masks != 0).flatten(1).float()


def _encoding_code(name: str, game: Game) -> Callable[..., Any]:
    """The function or module class that a value of `model.encoding` stands for in this game."""
    if is_own(name):
        return load(name)
    known = {game.encoding_name: game.encoding, **game.other_encodings, "default": game.encoding, "bits": None}
    if name not in known:
        names = ", ".join([game.encoding_name, *game.other_encodings])
        raise InputError(f"model.encoding: {game.name} has no encoding {name}. Choose {names} or bits.")
    code = known[name] or bits
    return load(code) if isinstance(code, str) else code


def compiled_results_and_limits(game: Game, after: Tensor) -> tuple[Tensor, Tensor]:
    """As `Game.tensor_rules`, by the compiled rules: for a game that has no twin of them in torch."""
    states = _states(game, after)
    results, limits = batch(game).results_after(states), batch(game).limits(states)
    return torch.tensor(results).to(after.device), torch.tensor(limits).to(after.device)


def compiled_legal_actions(game: Game, after: Tensor) -> Tensor:
    """As `Game.tensor_actions`, in the same way."""
    positions = batch(game).positions_after(_states(game, after))
    live = np.flatnonzero(batch(game).results(positions) == ONGOING)
    options = Options.of(game, positions[live], np.zeros_like(live))
    are_legal = np.zeros((len(positions), len(game.actions or ())), bool)
    are_legal[live[options.owners], options.actions] = True
    return torch.from_numpy(are_legal).to(after.device)


def _states(game: Game, after: Tensor) -> States:
    return checked_afterstates(game, (after.long() if after.is_floating_point() else after).cpu().numpy())
