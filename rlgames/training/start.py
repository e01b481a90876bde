"""Finish a new run's settings, with what its `init`, its `extend`, its game and this machine add to them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rlgames import upgrade
from rlgames.errors import InputError
from rlgames.folders import is_finished, read_config
from rlgames.games import load_game
from rlgames.models.checkpoint import checkpoints_of, find_checkpoint, read_checkpoint, unfinished_notice
from rlgames.models.settings import ModelSettings
from rlgames.own_code import is_own
from rlgames.paths import user_path
from rlgames.settings import Keys, Role, changes_between, flatten, nested, plain_value
from rlgames.training.budget_sizes import SIZES
from rlgames.training.resolve import Facts, fitted_sizes, resolve, users_keys
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.settings import TrainSettings
from rlgames.training.unused_keys import STUDENT

_RESTARTED_RATE = 0.3  # of the rate at which the run behind `extend` began


class Finished(NamedTuple):
    settings: TrainSettings  # as the run's config.yaml holds them
    notes: list[str]  # on what the user may not expect


def finished(asked: TrainSettings, on_gpu: bool | None = None, networks: Mapping[str, str] | None = None) -> Finished:
    """Settings that are finished already stay as they are.

    `on_gpu` says whether self-play stays on a GPU, in place of a look at this machine. `networks` has the digests of
    those that names stand for, in place of the record of the sweep that `out` is part of.
    """
    _require_plain_student(asked)
    facts = Facts(has_symmetries=asked.td.symmetries or bool(load_game(asked.game).symmetries))
    if is_own(asked.game):
        game = load_game(asked.game)
        facts = facts._replace(has_dice=game.has_dice, has_actions=game.actions is not None)
    if asked.extend is not None:
        return _extended(asked, facts)
    if asked.init is not None:
        return _from_init(asked, facts, on_gpu, networks)
    return _resolved(asked, _with_device(asked, facts, on_gpu))


def _require_plain_student(asked: TrainSettings) -> None:
    """The name of the run's own network must not hide a run of that name which the user may have meant."""
    if checkpoints_of(Path(STUDENT)):
        keys = flatten(plain_value(users_keys(TrainSettings, asked.given)))
        for key in ("distill.teacher.checkpoint", "eval.judge"):
            if keys.get(key) == STUDENT:
                advice = f"write ./{STUDENT} for the run here, or rename that to get the network that is being trained"
                raise InputError(f"{key}: {STUDENT} is ambiguous: {advice}")


def _resolved(asked: TrainSettings, facts: Facts) -> Finished:
    found = resolve(TrainSettings, asked.given, facts)
    return Finished(TrainSettings.from_dict(nested(found.checked())), found.notes)


def _with_device(asked: TrainSettings, facts: Facts, on_gpu: bool | None) -> Facts:
    """A run takes a GPU's sizes if its self-play would then stay on one."""
    if on_gpu is None and asked.device != "cpu":
        from rlgames.training.devices import self_play_stays_on_gpu  # which imports torch

        on_gpu = self_play_stays_on_gpu(_resolved(asked, facts._replace(on_gpu=True)).settings)
    return facts._replace(on_gpu=bool(on_gpu))


def _from_init(asked: TrainSettings, facts: Facts, on_gpu: bool | None, networks: Mapping[str, str] | None) -> Finished:
    """With the checkpoint's model, as far as the algorithm learns it, and a learning rate that does it no harm."""
    from rlgames.training.training_on import init_checkpoint, rate_for_init  # which imports numba

    name, game = init_checkpoint(asked, networks), load_game(asked.game)
    network, records = read_checkpoint(name, asked.trusted, game)
    model = _model_from(network.settings, asked)
    facts = _with_device(asked, facts._replace(inherited=TrainSettings.by_key({"model": model})), on_gpu)
    rate = rate_for_init(_resolved(asked, facts).settings, records)
    settings, notes = _resolved(asked, facts._replace(rate=rate))
    if network.settings.cube and not settings.model.cube:
        notes.append(f"This run drops the learnt cube of {asked.init}, which fits only that network as it is.")
    if name != asked.init:
        notes.append(f"init={asked.init} stands for {name} here, as it did when the sweep began.")
    if notice := unfinished_notice(str(asked.init), find_checkpoint(name, game.name)):
        notes.append(notice)
    return Finished(settings, notes)


def _model_from(model: ModelSettings, asked: TrainSettings) -> Keys:
    """The keys that `init` decides. The run may add the parts that it lacks, and drops those that it cannot learn."""
    from rlgames.training.algorithms import Td, algorithm_class  # which imports torch

    values = model.to_dict()
    is_td = issubclass(algorithm_class(asked), Td)  # which would leave a policy as it is, and then play by it
    if model.policy and not users_keys(TrainSettings, asked.given).get("model.policy", not is_td):
        values |= {"policy": False, "pruner": 0}
    if not is_own(asked.algorithm):
        values["extra_outputs"] = 0
    if asked.algorithm != "cube":
        values["cube"] = 0
    return {key: value for key, value in values.items() if value or key not in ("cube", "policy", "pruner")}


def _extended(asked: TrainSettings, facts: Facts) -> Finished:
    """Over that run's settings. Its sizes stay on any device, λ stays where it ended, and the rate falls again."""
    earlier = _run_behind(asked)
    values = TrainSettings.by_key(earlier.to_dict())
    inherited = {key: value for key, value in values.items() if not earlier.role(key) & (Role.ACCESS | Role.MACHINE)}
    inherited |= {"td.lam": _rounded(lam_at(earlier.td, 1)), "td.schedule": "constant", "optim.warm_up": 0.0}
    del inherited["optim.lr"]
    inherited |= _larger_sizes(earlier, _resolved(asked, facts._replace(inherited=inherited)).settings)
    facts = facts._replace(inherited=inherited)
    found = _resolved(asked, facts._replace(rate=_restarted_rate(earlier, _resolved(asked, facts).settings)))
    if changes := changes_between(_kept(earlier), _kept(found.settings)):
        raise InputError(f"extend: a run keeps its game, model and optimiser: {changes}. Give init to change them.")
    return found


def _larger_sizes(earlier: TrainSettings, settings: TrainSettings) -> Keys:
    """A run whose rounds and batches were fitted to a short budget gets those of a longer one."""
    had, asked = (TrainSettings.by_key(each.to_dict()) for each in (earlier, settings))
    before, now = (fitted_sizes(TrainSettings, values) for values in (had, asked))
    fitted = [key for key in SIZES if had[key] == before[key] or earlier.td.ramp_games]  # perhaps to an earlier stage
    return {key: now[key] for key in fitted if now[key] > max(before[key], had[key])}


def _restarted_rate(earlier: TrainSettings, settings: TrainSettings) -> float:
    """As with `init`, it is in proportion to the budget. `settings` have the rate of a new network.

    A run that itself trained on may have had a low rate only because it was short. So the rate may rise after one.
    """
    rate = earlier.optim.lr if earlier.extend else _RESTARTED_RATE * earlier.optim.lr
    highest = max(rate, _RESTARTED_RATE * settings.optim.lr) if earlier.init or earlier.extend else rate
    rate = min(rate * settings.expected_games / earlier.expected_games, highest)
    return _rounded(max(rate, learning_rate_at(earlier.optim, 1)))


def _run_behind(asked: TrainSettings) -> TrainSettings:
    """The settings of the run that `extend` names, with the user's names for its code."""
    folder = user_path(str(asked.extend))
    if upgrade.command_of(folder) != "train":
        raise InputError(f"extend: {folder} holds no training run")
    if not is_finished(folder):
        raise InputError(f"extend: {folder} has not finished. Go on with it first, by resume={folder}.")
    try:
        stored = TrainSettings.from_stored(read_config(folder) | {"trust": (), "callback": None})
        named = stored.code_named_in(plain_value(users_keys(TrainSettings, asked.given)))
        return stored.with_trusted_code([*asked.trust, *named])
    except InputError as error:
        raise InputError(f"extend: {folder}: {error}") from None


def _kept(settings: TrainSettings) -> Keys:
    return {key: value for key, value in flatten(settings.to_dict()).items() if Role.KEPT in settings.role(key)}


def _rounded(number: float) -> float:
    return float(f"{number:.6g}")
