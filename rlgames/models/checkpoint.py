"""Find, read and write the files of trained networks."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.errors import InputError
from rlgames.folders import CONFIG, is_finished, read_config
from rlgames.games import DEFAULT_GAME, game_config, game_names, load_game
from rlgames.models.settings import ModelSettings
from rlgames.models.tensor_files import CHECKPOINT, bytes_of, read_tensors, tensor_shapes, write_tensors
from rlgames.own_code import is_own, trusted_name
from rlgames.paths import user_path

if TYPE_CHECKING:
    from torch import Tensor

    from rlgames.arrays import Floats
    from rlgames.games.contract import Game
    from rlgames.models.stored import StoredNetwork

SHIPPED = ("best", "novice")
PERFECT = "perfect"  # in place of a checkpoint: the table of a solved game
_FOLDER = "checkpoints"
_LARGEST_COUNT = 1e18


def checkpoint_path(run: Path, games: int) -> Path:
    return run / _FOLDER / f"games-{games:011d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((run / _FOLDER).glob("games-*.safetensors"))


def _shipped_names(game: str, kind: str) -> dict[str, Any]:
    """One table of a built-in game's config. A user's game has none."""
    return game_config(game).get(kind, {}) if game in game_names() else {}


def shipped_files(game: str, kind: str) -> dict[str, Path]:
    """The files of a game's `networks`, `positions` or `starts`, by the names that stand for them."""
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
        if not (found := checkpoints_of(path)):
            raise InputError(f"checkpoint {name} is a folder that holds no run's checkpoints")
        if _has_learnt_nothing(path):
            raise InputError(
                f"checkpoint {name} is a run that has saved nothing since it began: it diverged, was killed or is "
                f"still at work. For the weights that it began with, name the file {found[-1]}."
            )
        return found[-1]
    if not path.is_file():
        names = f", or {' or '.join(shipped)}" if shipped else ""
        raise InputError(f"checkpoint {name} does not exist. Give a file or a run's folder{names}.")
    return path


def _games_behind(checkpoint: Path) -> str:
    number = checkpoint.stem.removeprefix("games-")
    return f"{int(number):,}" if number.isdecimal() else number


def _has_learnt_nothing(run: Path) -> bool:
    """A run saves once before it learns. With `extend`, that checkpoint has the games of the run before it."""
    *earlier, newest = checkpoints_of(run)
    if not earlier and not is_finished(run):
        with suppress(InputError):  # the checkpoints are of use also without a config that can be read
            if read_config(run).get("extend") is not None:
                return True
    return _games_behind(newest) == "0"


def unfinished_notice(name: str, checkpoint: Path) -> str | None:
    """A sentence on how far it got, if `name` is the folder of a run that has not finished."""
    run = user_path(name)
    if checkpoint.parent.resolve() != (run / _FOLDER).resolve() or not (run / CONFIG).exists() or is_finished(run):
        return None
    return f"The run {name} has not finished. It stands for its checkpoint after {_games_behind(checkpoint)} games."


def kept_name(name: str, game: "Game", for_money: bool, weights: str | None, trusted: Collection[str] = ()) -> str:
    """Today's name for the network that a folder has recorded as `name`, with the digest `weights`.

    That is `name`, unless it has moved on: a later release has given it to a stronger network, or it is the folder of
    a run that has saved again. It is `name` too if the network is nowhere to be found.
    """
    earlier = _shipped_names(game.name, "earlier").get(name, ())
    others = [*earlier, *map(str, reversed(checkpoints_of(user_path(name))))]
    candidates = (name, *others) if weights and others else ()  # without others, nothing is opened to tell
    return next((each for each in candidates if digest_behind(each, game, for_money, trusted) == weights), name)


def digest_behind(name: str, game: "Game", for_money: bool, trusted: Collection[str]) -> str | None:
    """The digest of the network that `name` stands for today, or None if that cannot be opened."""
    try:
        return digest_of(load_network(str(find_checkpoint(name, game.name, for_money)), trusted, game))
    except InputError:
        return None


def digest_of_weights(weights: "Iterable[Tensor | Floats]") -> str:
    return hashlib.sha256(b"".join(map(bytes_of, weights))).hexdigest()[:16]


def digest_of(network: "StoredNetwork") -> str:
    """A short fingerprint of the weights."""
    return digest_of_weights(network.state_dict().values())


def stored_weights(path: Path) -> tuple[str, dict[str, Any]]:
    """A digest of a checkpoint's tensors in the order of their names, and its records. It needs no own code."""
    weights, records = read_tensors(path, CHECKPOINT)
    return digest_of_weights(weights[name] for name in sorted(weights)), records


def parameter_count(path: Path) -> int | None:
    """The weights and biases in a checkpoint, or None if it cannot be read. It needs neither own code nor torch."""
    try:
        shapes = tensor_shapes(path)
    except InputError:
        return None
    return sum(math.prod(shape) for name, shape in shapes.items() if not name.endswith(("running_mean", "running_var")))


def work_behind(records: Mapping[str, Any]) -> dict[str, Any]:
    """The `games` and `cpu_seconds` of a checkpoint's training and its parents'. None is for what it does not tell."""
    progress = records.get("progress") or {}
    has_parent = (records.get("config") or {}).get("init") is not None
    earlier = (progress.get("parent") or {}) if has_parent else {"games": 0, "cpu_seconds": 0.0}
    return {
        key: None if None in (progress.get(key), earlier.get(key)) else progress[key] + earlier[key]
        for key in ("games", "cpu_seconds")
    }


def code_records(network: "StoredNetwork") -> dict[str, Any]:
    """What a file keeps about a user's own code, so that `load_weights` can notice an edit."""
    return {"code": network.fingerprint()} if network.own_code else {}


def save_network(path: Path, network: "StoredNetwork", config: Mapping[str, Any], progress: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    records = network.records() | {"config": config, "progress": progress}
    write_tensors(path, CHECKPOINT, network.state_dict(), records | code_records(network))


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
    weights, records = read_tensors(path, CHECKPOINT)
    try:
        require_sound(records)
        network = _untrained(records, weights, trusted, _game_of(records, game))
        load_weights(network, weights, records)
    except InputError as error:
        raise InputError(f"checkpoint {path} cannot be used: {error}") from None
    return network, records


def load_weights(network: "StoredNetwork", weights: Mapping[str, "Tensor"], records: Mapping[str, Any]) -> None:
    """Put the weights into the network, once they are checked against it and against their file's `records`."""
    network.require_fit(weights)
    network.load_state_dict(weights)
    if not network.is_finite():
        raise InputError("its weights are not all finite numbers")
    if "code" in records:
        try:
            network.require_fingerprint(records["code"])
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"its record `code` is damaged: {error!r}") from None


def require_sound(records: Mapping[str, Any]) -> None:
    """Check the records that say where the network came from. Those that say what it is are checked as it is built."""

    def group(values: Mapping[str, Any], key: str) -> Mapping[str, Any]:
        if not isinstance(found := values.get(key), dict | None):
            raise InputError(f"its record `{key}` must be a JSON object")
        return found or {}

    group(records, "config")
    progress = group(records, "progress")
    for counts in (progress, group(progress, "parent")):
        for key, kinds in (("games", (int,)), ("cpu_seconds", (int, float))):
            if (count := counts.get(key)) is not None and not (type(count) in kinds and 0 <= count < _LARGEST_COUNT):
                raise InputError(f"its record `progress` has no possible number for {key}")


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
        if not isinstance(algorithm.get("options", {}), dict):
            raise InputError("the options of its algorithm must be a JSON object")
        return PolicyNetwork(trusted_name(algorithm["name"], trusted), algorithm.get("options", {}), settings, 0, game)
    if not is_own(settings.body):  # not every user's body can be made on the meta device
        with torch.device("meta"):  # which takes no memory, whatever size the file claims
            ValueNetwork(settings, game=game).require_fit(weights)
    return ValueNetwork(settings, game=game)
