"""Find, read and write the files of trained networks."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.errors import InputError
from rlgames.games import DEFAULT_GAME, game_config, game_names, load_game
from rlgames.models.settings import ModelSettings
from rlgames.models.tensor_files import bytes_of, read_tensors, write_tensors
from rlgames.own_code import is_own, trusted_name
from rlgames.paths import user_path

if TYPE_CHECKING:
    from torch import Tensor

    from rlgames.games.contract import Game
    from rlgames.models.stored import StoredNetwork

SHIPPED = ("best", "novice")
PERFECT = "perfect"  # in place of a checkpoint: the table of a solved game
_KIND = "checkpoint"
_FOLDER = "checkpoints"


def checkpoint_path(run: Path, games: int) -> Path:
    return run / _FOLDER / f"games-{games:011d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((run / _FOLDER).glob("games-*.safetensors"))


def _shipped_names(game: str, kind: str) -> dict[str, Any]:
    """One table of a built-in game's config. A user's game has none."""
    return game_config(game).get(kind, {}) if game in game_names() else {}


def shipped_files(game: str, kind: str) -> dict[str, Path]:
    """Its `networks` or `starts`, by the names that stand for them."""
    folder = files("rlgames._checkpoints")
    return {name: Path(str(folder / file)) for name, file in _shipped_names(game, kind).items()}


def shipped_networks(game: str) -> dict[str, Path]:
    return shipped_files(game, "networks")


def find_checkpoint(name: str, game: str = DEFAULT_GAME, for_money: bool = False) -> Path:
    """The file that a shipped name, a file name or a run's folder stands for. `for_money` is with the cube."""
    path, shipped = user_path(name), shipped_networks(game)
    is_here = path.is_file() or bool(checkpoints_of(path))
    if name in shipped:
        if is_here:
            raise InputError(
                f"checkpoint {name} is ambiguous: write ./{name} for the one here, or {shipped[name]} for ours"
            )
        return shipped[_shipped_names(game, "for_money").get(name, name) if for_money else name]
    if name in SHIPPED and not is_here:
        raise InputError(f"rlgames ships no network `{name}` for {game}. Train one, and give it as the checkpoint.")
    if path.is_dir():
        if found := checkpoints_of(path):
            return found[-1]
        raise InputError(f"checkpoint {name} is a folder that holds no run's checkpoints")
    if not path.is_file():
        names = f", or {' or '.join(shipped)}" if shipped else ""
        raise InputError(f"checkpoint {name} does not exist. Give a file or a run's folder{names}.")
    return path


def _name_that(fits: Callable[[str], bool], name: str, game: "Game") -> str:
    """`name`, unless it does not fit, and a network that it stood for in an earlier release does."""
    earlier = _shipped_names(game.name, "earlier").get(name)
    return next(filter(fits, (name, *earlier)), name) if earlier else name


def kept_name(name: str, game: "Game", for_money: bool, weights: str | None) -> str:
    """Today's name for the network that a folder has recorded as `name`, with the digest `weights`.

    That is `name`, unless a later release has given it to a stronger network, and keeps the earlier under another.
    """

    def has_weights(candidate: str) -> bool:
        path = find_checkpoint(candidate, game.name, for_money)
        return digest_of(load_network(str(path), game=game)) == weights

    return name if weights is None else _name_that(has_weights, name, game)


def name_with_layers(name: str, game: "Game", hidden: Sequence[int]) -> str:
    """`name`, unless only a network that it stood for in an earlier release has these hidden layers."""

    def has_layers(candidate: str) -> bool:
        _, records = read_tensors(find_checkpoint(candidate, game.name), _KIND)
        return tuple(records["architecture"]["hidden"]) == tuple(hidden)

    return _name_that(has_layers, name, game)


def _digest(weights: Mapping[str, "Tensor"]) -> str:
    return hashlib.sha256(b"".join(map(bytes_of, weights.values()))).hexdigest()[:16]


def digest_of(network: "StoredNetwork") -> str:
    """A short fingerprint of the weights."""
    return _digest(network.state_dict())


def stored_weights(path: Path) -> tuple[str, dict[str, Any]]:
    """A digest of a checkpoint's tensors in the order of their names, and its records. It needs no own code."""
    weights, records = read_tensors(path, _KIND)
    return _digest(dict(sorted(weights.items()))), records


def code_records(network: "StoredNetwork") -> dict[str, Any]:
    """What a file keeps about a user's own code, so that `load_weights` can notice an edit."""
    if not network.own_code:
        return {}
    from rlgames.models.fingerprints import fingerprint

    return {"code": fingerprint(network)}


def save_network(path: Path, network: "StoredNetwork", config: Mapping[str, Any], progress: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    records = network.records() | {"config": config, "progress": progress}
    write_tensors(path, _KIND, network.state_dict(), records | code_records(network))


def load_network(name: str, trusted: Collection[str] = (), game: "Game | None" = None) -> "StoredNetwork":
    """A network that is made of a user's own code loads only if that code is `trusted`.

    It must be one for `game`. With no `game`, it may be one for any built-in game.
    """
    return read_checkpoint(name, trusted, game)[0]


def read_checkpoint(
    name: str, trusted: Collection[str] = (), game: "Game | None" = None
) -> tuple["StoredNetwork", dict[str, Any]]:
    """The network on the CPU, and the records that are stored with it."""
    path = find_checkpoint(name, game.name if game else DEFAULT_GAME)
    weights, records = read_tensors(path, _KIND)
    try:
        network = _untrained(records, weights, trusted, _game_of(records, game))
        load_weights(network, weights, records)
    except InputError as error:
        raise InputError(f"checkpoint {path} cannot be used: {error}") from None
    return network, records


def load_weights(network: "StoredNetwork", weights: Mapping[str, "Tensor"], records: Mapping[str, Any]) -> None:
    """`records` are those of the file that the weights come from."""
    from rlgames.models.fingerprints import require_same_model

    network.require_fit(weights)
    network.load_state_dict(weights)
    if not network.is_finite():
        raise InputError("its weights are not all finite numbers")
    if "code" in records:
        require_same_model(network, records["code"])


def _game_of(records: Mapping[str, Any], wanted: "Game | None") -> "Game":
    name = str(records.get("game", DEFAULT_GAME))
    advice = f"Give game={name}" if name in game_names() else "Give that game as game=FILE.py:NAME"
    if wanted is None and name not in game_names():
        raise InputError(f"it is for the game {name}, which is not built in. {advice}.")
    if wanted is not None and wanted.name != name:
        raise InputError(f"it is for {name}, and the game is {wanted.name}. {advice}, or another checkpoint.")
    return wanted or load_game(name)


def _untrained(
    records: Mapping[str, Any], weights: Mapping[str, "Tensor"], trusted: Collection[str], game: "Game"
) -> "StoredNetwork":
    import torch

    from rlgames.models.network import ValueNetwork
    from rlgames.models.policy import PolicyNetwork

    if not isinstance(architecture := records.get("architecture"), dict):
        raise InputError("it names no architecture")
    settings = ModelSettings.from_dict(architecture).with_trusted_code(trusted)
    if (algorithm := records.get("algorithm")) is not None:
        if not isinstance(algorithm, dict) or not is_own(str(algorithm.get("name"))):
            raise InputError("it names no algorithm")
        return PolicyNetwork(trusted_name(algorithm["name"], trusted), algorithm.get("options", {}), settings, 0, game)
    if not is_own(settings.body):  # not every user's body can be made on the meta device
        with torch.device("meta"):  # which takes no memory, whatever size the file claims
            ValueNetwork(settings, game=game).require_fit(weights)
    return ValueNetwork(settings, game=game)
