"""What the folders of earlier releases meant, in today's terms. No other module asks how old a folder is.

Each function takes what a folder holds, as plain data, and returns what today's release would have written. Today's
data passes unchanged. No file is rewritten here. tests/stored has folders of each earlier format:

1. Release 0.1.0 kept a run's curves only in TensorBoard's files, and its journals have no checksums.
2. Release 0.2.0 had no random openings, counted repeated games as new ones, and wrote no run.json.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.errors import InputError
from rlgames.folders import STATE, read_config, read_curves, read_journal_header, read_record, read_result
from rlgames.games import DEFAULT_GAME, load_game
from rlgames.models.checkpoint import checkpoint_path, find_checkpoint, kept_name, stored_weights, work_behind
from rlgames.models.tensor_files import RUN_STATE, read_tensors
from rlgames.own_code import is_own
from rlgames.players import Player
from rlgames.players.player import PLAYERS
from rlgames.settings import flatten

if TYPE_CHECKING:
    from torch import Tensor

    from rlgames.games.contract import Game

FIRST_NETWORKS = {"best": "9dde68ca50b8f665"}  # the digests of the weights that release 0.1.0 shipped

# A key that only this command's config has. Before run.json, nothing else told what a folder holds.
_COMMAND_BY_KEY = {"td": "train", "export": "evaluate", "decision_trials": "compare", "labelled": "tournament"}
_COMMAND_BY_KEY |= {"decisions": "label"}  # which has `positions` too
_COMMAND_BY_KEY |= {"files": "review", "positions": "grade", "dice": "analyze", "first": "play", "folders": "report"}

# For each key that was added to a command, the value that does what the command did before it.
_ADDED_TO_SERIES: dict[str, Any] = {"match_equities": "kazaross_xg2", "cube": False, "jacoby": False, "random_turns": 0}
_ADDED_TO_SERIES |= dict.fromkeys(("match_length", "matches"))
_ADDED_KEYS: dict[str | None, dict[str, Any]] = {
    "train": {
        **{"game": "backgammon", "algorithm": "td", "options": {}, "grow": False},
        **{"extend": None, "tag": None, "share_learning": None, "cpu_minutes": None, "callback": None},
        "model": {"policy": False, "cube": 0, "extra_outputs": 0},
        "td": {"epsilon": 0.0, "temperature": 0.0, "random_turns": 0, "replay": 0, "reuse": 1.0, "rivals": 0.0}
        | {"starts": None, "starts_share": 1.0, "opponent": None, "symmetries": True, "games_at_once": None}
        | {"ramp_games": None},
        "alphazero": {"simulations": 32, "root": "puct", "exploration": 1.25, "solver": True, "reuse": 2.0}
        | {"noise": 0.25, "noise_concentration": 1.0, "temperature": 1.0, "temperature_turns": 12, "value_scale": 0.2},
        "ppo": {"clip": 0.2, "epochs": 1, "entropy": 0.05, "lam": 0.0},
        "distill": {"teacher": None, "labels": None, "decisions": 8, "temperature": 0.03, "choice_weight": 0.1},
        "optim": {"clip": 0.0, "warm_up": 0.0},
        "eval": {"points": None, "max_share": None, "positions": None, "exact": None, "random_turns": 0}
        | {"decisions": None, "luck": [], "judge": None, "costs": {}},
    },
    "evaluate": _ADDED_TO_SERIES
    | {"half_width": None, "better_by": None, "error_rate": 0.05, "exact": False, "starts": None}
    | {"best_response": False},
    "compare": _ADDED_TO_SERIES
    | {"correction": "none", "prune": False, "rollout": {}}
    | dict.fromkeys(("half_width", "truncate", "trials", "baseline", "benchmark", "benchmark_decisions")),
    "tournament": _ADDED_TO_SERIES | {"prune": False},
}
ADDED_TO_TRAINING = _ADDED_KEYS["train"]
# The same for a rollout, and what else its defaults were until then.
_ADDED_TO_ROLLOUTS: dict[str, Any] = {"tolerance": 0.0, "window": None, "filter_plies": 0, "searched_turns": 0}
_ADDED_TO_ROLLOUTS |= {"base": None}
_PLAIN_TRIALS: dict[str, Any] = {"luck": False, "drop": 3.0}
_FIRST_ROLLOUT = {"checkpoint": "best", "candidates": 5, "trials": 360, "truncate": None} | _PLAIN_TRIALS


def command_of(folder: Path) -> str | None:
    """The command that made a folder. None if its config is that of no command."""
    record = read_record(folder)
    return record.command if record else _command_by_keys(read_config(folder))


def _command_by_keys(stored: Mapping[str, Any]) -> str | None:
    return next((command for key, command in _COMMAND_BY_KEY.items() if key in stored), None)


def networks_of(folder: Path) -> dict[str, str]:
    """The digests, by name, of the networks that a run has played or started from.

    A damaged result, journal or state adds none here: what is wrong with it is reported when the run opens it.
    """
    if record := read_record(folder):
        return record.networks
    header = read_journal_header(folder)
    weights = {key.removeprefix("network "): value for key, value in header.items() if key.startswith("network ")}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        if (folder / STATE).exists():
            return _networks_in_state(read_tensors(folder / STATE, RUN_STATE)[1])
        return {name: source["weights"] for name, source in read_result(folder)["checkpoints"].items()} | weights
    return weights


def _networks_in_state(records: Mapping[str, Any]) -> dict[str, str]:
    if "history" not in records:
        return FIRST_NETWORKS
    history, weights = records["history"], {}
    if history["parent"]:
        weights[records["config"]["init"]] = history["parent"]["weights"]
    for opponent in history["opponents"].values():
        if name := opponent.get("checkpoint"):
            weights[name] = opponent.get("weights") or FIRST_NETWORKS.get(name)
    if digest := history["inputs"].get("td.opponent"):
        weights[records["config"]["td"]["opponent"]["checkpoint"]] = digest
    return {name: digest for name, digest in weights.items() if digest}


def lacks_its_tables(finished: Path) -> bool:
    """Whether it is a tournament that was stopped at its very end. Release 0.2.0 wrote result.json before the rest."""
    return "ratings" in read_result(finished) and not (finished / "ratings.svg").exists()


def config(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config with every key that its command has today. It does what it did when it was stored."""
    added, today = (
        _ADDED_KEYS.get(_command_by_keys(stored), {}),
        dict(_with_players({**stored, **_implied_players(stored)})),
    )
    for key, value in added.items():
        is_group = isinstance(value, dict) and isinstance(today.get(key), dict)
        today[key] = value | today[key] if is_group else today.get(key, value)
    if today.get("match_equities", "") is None:  # without the key match_length, positions bring their own scores
        today["match_equities"] = "computed" if today.get("match_length", True) else "kazaross_xg2"
    return today


def _with_players(stored: Any) -> Any:
    """Nested data in which every description of a player has today's keys. The `options` of own code hold none."""
    if not isinstance(stored, Mapping):
        return stored
    today = {key: value if key == "options" else _with_players(value) for key, value in stored.items()}
    return today | {key: value for key, value in _added_to_player(stored.get("name")).items() if key not in stored}


def _added_to_player(name: object) -> dict[str, Any]:
    return _ADDED_TO_ROLLOUTS | {"prune": False} if name == "rollout" else {}


def _implied_players(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Before the key `prune`, a grid's rollouts and a tournament's word `rollout` took the defaults of their day."""
    if "prune" in stored:
        return {}
    if "decision_trials" in stored and (stored.get("truncate") or stored.get("trials")):
        return {
            "trials": stored.get("trials") or [_FIRST_ROLLOUT["trials"]],
            "rollout": _PLAIN_TRIALS | _ADDED_TO_ROLLOUTS,
        }
    words = stored.get("players")
    if "all_checkpoints" not in stored or not isinstance(words, list) or "rollout" not in words:
        return {}
    labelled = {str(word): _first_meaning(str(word)) for word in words}  # all of them, which keeps their order
    return {"players": [], "labelled": labelled | dict(stored.get("labelled") or {})}


def _first_meaning(word: str) -> dict[str, Any]:
    is_player = word in PLAYERS or (is_own(word) and ":" in word)
    player = Player.from_value(word if is_player else {"name": "network", "checkpoint": word}).to_dict()
    return (
        player
        | _added_to_player(word)
        | (_FIRST_ROLLOUT if word == "rollout" else {})
        | ({"prune": False} if "prune" in player else {})
    )


# Training runs


def run_state(
    folder: Path, tensors: Mapping[str, "Tensor"], records: Mapping[str, Any], game: "Game"
) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    """The tensors and records of a run's state file. `is_in_train_mode` says in which mode its optimiser was saved."""
    today = {"is_in_train_mode": False, **records, "config": config(records["config"])}
    if "history" not in records:
        games = records["progress"]["games"]
        today |= {"algorithm": {"items": []}, "pending_cut_off": 0, "is_in_train_mode": games > 0}
        today["health"] = {"tally": (), "pending_tally": (), "reported": {"step": games}}
        today["history"] = _history_from_curves(folder, today["config"], records["progress"])
        tensors = {"pending/afterstates" if name == "pending/after" else name: each for name, each in tensors.items()}
    elif not game.has_dice:
        today["history"] = _with_repeats_counted_once(records["history"], records["config"], game.max_points)
    today["history"] = _with_opponents(today["history"])
    return dict(tensors), today


def _with_opponents(history: Mapping[str, Any]) -> dict[str, Any]:
    return {**history, "opponents": _with_players(history.get("opponents", {}))}


def training_result(folder: Path) -> dict[str, Any]:
    """The result.json of a training run, as far as a report reads it."""
    result, stored = {"ranks": 1, "cut_off": 0, "max_points": 3} | read_result(folder), config(read_config(folder))
    if "matches" not in result:
        return result | _history_from_curves(folder, stored, result)
    result = _with_opponents(result)
    if is_own(stored["game"]) or not load_game(stored["game"]).has_dice:  # own code is not run to find out
        return _with_repeats_counted_once(result, stored, result["max_points"])
    return result


def _with_repeats_counted_once(history: Mapping[str, Any], stored: Mapping[str, Any], most: int) -> dict[str, Any]:
    """Give the intervals of a single pair of games, which span all that is possible, to matches that were no more.

    Matches without dice that were stored with no count of their different games had no random openings. So they
    repeated one pair if their opponent is not known to use chance, and each has a share of wins that one pair can give.
    """
    matches = [dict(match) for match in history["matches"]]
    for label, description in stored["eval"]["players"].items():
        uncounted = [match for match in matches if match["opponent"] == label and "different_games" not in match]
        opponent = Player.from_value(description)
        uses_chance = opponent.samples and not opponent.checkpoints
        if not uses_chance and all(match["win_rate"]["mean"] in (0, 0.5, 1) for match in uncounted):
            for match in uncounted:
                match["win_rate"] = match["win_rate"] | {"low": 0.0, "high": 1.0}
                match |= {"ppg": match["ppg"] | {"low": -most, "high": most}, "different_games": 2}
    return {**history, "matches": matches}


def _history_from_curves(folder: Path, stored: Mapping[str, Any], progress: Mapping[str, Any]) -> dict[str, Any]:
    """The history of a run of format 1, up to `progress`, which is that of the run's state or of its result."""
    import numpy as np  # slow to import

    periodic, curves = stored["eval"], read_curves(folder)
    clock = {0: 0.0, **curves.get("time/cpu_seconds", {}), progress["games"]: progress["cpu_seconds"]}
    steps, seconds = zip(*sorted(clock.items()), strict=True)
    labels, matches = [label for label in progress["evaluations"] if label in periodic["players"]], []
    for label in labels:
        last, games = progress["evaluations"][label], min(periodic["games"], periodic["max_games"].get(label, np.inf))
        earlier = [step for step in curves.get(f"eval/{label}/win_rate", ()) if step < last["step"]]
        played = [{"step": step, "games": games, **_logged_estimates(curves, label, step)} for step in earlier]
        for match in (*played, {key: last[key] for key in ("step", "games", "win_rate", "ppg")}):
            matches.append(match | {"opponent": label, "cpu_seconds": float(np.interp(match["step"], steps, seconds))})
    history: dict[str, Any] = {"code": None, "collapse": None, "inputs": {}, "grades": [], "stages": [], "exact": []}
    with suppress(OSError, ValueError):  # a run that was killed has no result
        history["code"] = read_result(folder).get("code")
    opponents = {label: Player.from_value(periodic["players"][label]).to_dict() for label in labels}
    parent = stored["init"] and _parent(folder, stored["init"])
    return history | {"matches": matches, "opponents": opponents, "parent": parent}


def _logged_estimates(curves: Mapping[str, Mapping[int, float]], label: str, step: int) -> dict[str, Any]:
    ends = {"mean": "", "low": "_low", "high": "_high"}
    return {
        name: {key: curves[f"eval/{label}/{name}{end}"][step] for key, end in ends.items()}
        for name in ("win_rate", "ppg")
    }


def _parent(folder: Path, init: str) -> dict[str, Any]:
    """The run's first checkpoint has the parent's weights. Its games are known if `init` still has them too."""
    parent: dict[str, Any] = {"weights": None}
    with suppress(InputError):
        parent["weights"] = stored_weights(checkpoint_path(folder, 0))[0]
        name = kept_name(init, load_game(DEFAULT_GAME), False, FIRST_NETWORKS.get(init))
        weights, records = stored_weights(find_checkpoint(name))
        parent |= work_behind(records) if weights == parent["weights"] else {}
    return parent


# Series of matches


def journal_header(header: Mapping[str, Any]) -> dict[str, Any]:
    """A journal's first line, without its format. Formats 1 and 2 left out, or made null, a key that was not in use."""
    today = {key: value for key, value in header.items() if key != "format_version"}
    if header["format_version"] in (1, 2):
        if header.get("match_length"):
            today["match_equities"] = header["match_equities"] or "computed"
        unused = _ADDED_KEYS["evaluate"] if "export" in header else _ADDED_TO_SERIES
        today |= {key: value for key, value in unused.items() if today.get(key) is None}
    for key, name in header.items():
        if key.endswith(".name") and ".options." not in key:
            today = flatten({key.removesuffix(".name"): _added_to_player(name)}) | today
    if "decision_trials" in header or "all_checkpoints" in header:
        today = {"prune": False} | today | flatten(_implied_players(header))
    return today


def played_otherwise(header: Mapping[str, Any]) -> list[str]:
    """What a journal's players had that today's do not, if an earlier release began it."""
    changed = {
        "other pruning": any(key.endswith(".prune") and header[key] for key in header),
        "other cube decisions": header.get("cube") or header.get("match_length"),
    }
    return [name for name, is_used in changed.items() if is_used and header.get("format_version") in (1, 2)]


def has_checksums(header: Mapping[str, Any]) -> bool:
    """Whether a journal has had a checksum on each line from its first, or only since it was resumed."""
    return header.get("format_version") != 1


def journal_line(line: Mapping[str, Any]) -> dict[str, Any]:
    """The record of a chunk. Without dice, it must be played again if it has no `fingerprints` to tell repeats by."""
    return {"cut_off": 0, "trials_cut_off": 0, "turns": None, "cube": None, "fingerprints": None, **line}


def match_result(folder: Path) -> dict[str, Any]:
    """The result.json of a match."""
    random_turns = read_config(folder).get("random_turns") or 0
    return {"export_diverted_to": None, "random_turns": random_turns} | read_result(folder)


def has_outdated_intervals(result: Mapping[str, Any], game: "Game") -> bool:
    """Whether a played match's result is from before repeated games, and a cube that runs away, were allowed for."""
    is_money_play = result.get("cube") and not result.get("matches")
    return "different_games" not in result and not result.get("exact") and (bool(is_money_play) or not game.has_dice)
