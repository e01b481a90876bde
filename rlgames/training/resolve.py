"""From the keys that a user gave, to the value of every key of a training run. Nothing else asks what was given.

Each of these layers replaces values of those before it:

    plain defaults, the game, the algorithm, the optimiser, the budget, `init` or `extend`, the device,
    a shipped preset, and the user's keys, of which a preset of their own is a part.

All values are by dotted key. `schema` is `TrainSettings`, which calls this as it is made.
"""

import json
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from rlgames import upgrade
from rlgames.games import DEFAULT_GAME, game_config
from rlgames.own_code import is_own
from rlgames.settings import Keys, Patch, Role, SettingError, Settings, as_patch, game_defaults, merged, plain_value
from rlgames.training import tuned
from rlgames.training.budget_sizes import SIZES, budget_sizes, learning_rate, ramp_games
from rlgames.training.gpu_sizes import gpu_sizes
from rlgames.training.monitoring.curve_defaults import TD_OPPONENT, against_td_opponent, curve_defaults, judge_default
from rlgames.training.presets import PresetFile, is_file_name, shipped_preset
from rlgames.training.unused_keys import OF_GAMES, OF_LUCK, unused_keys

Schema: TypeAlias = type[Settings]

BUDGETS = ("games", "minutes", "cpu_minutes")  # a run has one


class Facts(NamedTuple):
    """What only a look at files, the game and the machine can tell. `start.py` finds them."""

    inherited: Keys | None = None  # the model of `init`, or the settings of the run behind `extend`
    rate: float | None = None  # the learning rate that suits `init` or `extend`
    on_gpu: bool = False  # whether self-play can stay on one
    has_symmetries: bool = True
    # Of a user's game, whose code must run to tell:
    has_dice: bool | None = None
    has_actions: bool = True


class Resolved(NamedTuple):
    values: Keys
    notes: list[str]  # for the start of the run
    unused: dict[str, str]  # the user's keys that would have no effect, each with the cause

    def checked(self) -> Keys:
        """The values, unless a key would have no effect."""
        for key, cause in self.unused.items():
            raise SettingError(key, cause)
        return self.values


def resolve(schema: Schema, given: Keys, facts: Facts | None = None) -> Resolved:
    """Without `facts`, the values are those of a new network on a CPU."""
    facts = facts or Facts()
    user, preset, asked = _user_and_preset(schema, given)
    if user.get("extend") and not _is_whole(schema, user):
        user = _on_inherited(user, facts)
    inherited = facts.inherited or {}
    preset, notes = _still_tuned(schema, inherited, preset, user)
    game = (inherited | preset | user).get("game", DEFAULT_GAME)
    if _lacks_dice(game, facts) and (of_luck := {key: preset[key] for key in OF_LUCK if key in preset.keys() - user}):
        notes.append(f"{game} has no dice, so this run drops the preset's {_in_words(of_luck)}.")
        preset = _without(preset, *of_luck)

    chosen = _over(schema, inherited, preset, user)
    defaults = _defaults(schema, chosen, facts)
    defaults |= _for_new_network(schema, defaults, chosen, facts)
    if facts.on_gpu and (sizes := _for_gpu(defaults | inherited, preset, user)):
        notes.append(_gpu_note(sizes, preset, facts))
        defaults, preset = defaults | sizes, _without(preset, *sizes, "td.ramp_games")
    if facts.rate is not None:
        defaults["optim.lr"] = facts.rate
    values = _patched(defaults, _over(schema, inherited, preset, user))

    values |= _schedules(values, asked)
    if all(values[key] is None for key in BUDGETS):
        values["games"] = defaults["games"]
    if _is_whole(schema, user):
        values |= _curve_of_copy(values, defaults)
    else:
        defaults, values = _with_curves(schema, defaults, values, _over(schema, inherited, preset, user), preset | user)
    before_user = _patched(defaults, _over(schema, inherited, preset))
    if values["extend"] and facts.inherited is None:  # that run has yet to show which keys have an effect
        return Resolved(values, notes, {})
    changed = [key for key in asked if values[key] not in (defaults[key], before_user[key])]
    unused = {key: cause for key, cause in _unused(schema, values, defaults, facts) if key in changed}
    awaits_game = facts.has_dice is None and is_own(values["game"]) and values["algorithm"] in tuned.BY_ALGORITHM
    return Resolved(values, notes, {} if awaits_game else unused)


def users_keys(schema: Schema, given: Keys) -> Keys:
    """With those of a preset of their own."""
    return _user_and_preset(schema, given)[0]


def fitted_sizes(schema: Schema, values: Keys) -> Keys:
    """The `SIZES` that a new network would get, with these values for the other keys."""
    chosen = _without(values, "init", "extend", *SIZES)
    defaults = _defaults(schema, chosen)
    return {key: (defaults | _for_new_network(schema, defaults, chosen, Facts()))[key] for key in SIZES}


def awaits_its_run(schema: Schema, given: Keys) -> bool:
    """With `extend`: whether that run has yet to decide some keys, so that they cannot be checked together."""
    return not _is_whole(schema, users_keys(schema, given))


# The user's keys and the preset


def _user_and_preset(schema: Schema, given: Keys) -> tuple[Keys, Keys, Keys]:
    """The user's keys, the shipped preset's, and those of the user's that must have an effect.

    Those of a run's config need not. They may be from a release that took them.
    """
    user, name, own = _without(given, "experiment"), given.get("experiment"), Keys()
    asked = user
    if name and is_file_name(name):
        file = PresetFile.read(name)
        own = schema.by_key(file.values_for(schema))
        asked = user if file.is_runs_config or _is_whole(schema, own) else own | user
        name = own.get("experiment")
    preset = schema.by_key(as_patch(shipped_preset(name))) if name else {}
    taken_out = [key for key, value in user.items() if value is ...]
    asked = {} if _is_whole(schema, user) else _without(asked, "experiment", *taken_out)
    return _without(_over(schema, own, user), "experiment", *taken_out), _without(preset, *taken_out), asked


def _is_whole(schema: Schema, given: Keys) -> bool:
    """As finished settings and stored configs are. A copy of an earlier release's config lacks the later keys."""
    return schema.plain().keys() - {"experiment", *schema.by_key(upgrade.ADDED_TO_TRAINING)} <= given.keys()


def _on_inherited(user: Keys, facts: Facts) -> Keys:
    """With `extend`, a dictionary changes only the entries that it names. Until the run is read, that must wait."""
    if facts.inherited is None:
        return {key: value for key, value in user.items() if not isinstance(value, Patch)}
    return {key: as_patch(value) for key, value in user.items()}


def _still_tuned(schema: Schema, inherited: Keys, preset: Keys, user: Keys) -> tuple[Keys, list[str]]:
    """The preset without its `optim` keys, and a note on that, if the run has another optimiser or activation."""
    tuning = {key: value for key, value in preset.items() if key.startswith("optim.") and key != "optim.name"}
    if not tuning:
        return preset, []
    with_user = _over(schema, inherited, preset, user)
    theirs, ours = (_defaults(schema, chosen) | chosen for chosen in (preset, with_user))
    tuned_for = {key: theirs[key] for key in ("optim.name", "model.activation") if theirs[key] != ours[key]}
    if not tuned_for or not (dropped := _without(tuning, *user)):
        return preset, []
    note = f"The preset is tuned for {_in_words(tuned_for)}, so this run drops its {_in_words(dropped)}."
    return _without(preset, *dropped), [note]


def _schedules(values: Keys, user: Keys) -> Keys:
    """A λ that the user gives holds. A `final_fraction` that they give is reached, where nothing would have fallen."""
    found = {"td.schedule": "constant"} if "td.lam" in user and "td.final_fraction" not in user else {}
    for group in ("td", "optim"):
        if f"{group}.final_fraction" in user and values[f"{group}.schedule"] == "constant":
            found[f"{group}.schedule"] = "linear"
    return _without(found, *user)


def _with_curves(schema: Schema, defaults: Keys, values: Keys, chosen: Keys, new: Keys) -> tuple[Keys, Keys]:
    """The defaults and the values, with the `eval` keys that follow from the others. `new` are not inherited."""

    def lay_under(found: Keys) -> None:
        defaults.update(found)
        values.update({key: value for key, value in _patched(found, chosen).items() if key in found})

    players = schema.by_key({"eval": {"players": plain_value(values["eval.players"])}})
    defaults, values = dict(defaults), dict(values)
    if not values["extend"]:  # which keeps the curves that the run has
        lay_under(curve_defaults(values | players, defaults))
    lay_under(judge_default(values))
    if new.get("td.opponent") and TD_OPPONENT in new.get("eval.opponents", [TD_OPPONENT]):
        values |= against_td_opponent(values | players, is_named="eval.opponents" in new)
    return defaults, values


def _curve_of_copy(values: Keys, defaults: Keys) -> Keys:
    """In an edited copy of a whole config, an `eval` key that is not at its default still replaces its rival."""
    if values["eval.every"] != defaults["eval.every"] or values["eval.points"] is None:
        return {"eval.points": None, "eval.max_share": None}
    return {"eval.max_share": None} if values["eval.games"] != defaults["eval.games"] else {}


# The defaults


def _defaults(schema: Schema, chosen: Keys, facts: Facts | None = None) -> Keys:
    """Every key's value where it is left out. `chosen` has the values of the later layers."""
    facts, game = facts or Facts(), chosen.get("game", DEFAULT_GAME)
    has_dice = _has_dice(game, facts)
    plain = _without(schema.plain(), "experiment") | {"games": tuned.DEFAULT_GAMES}
    found = schema.by_key(game_defaults(game, "train"))
    found = _for_algorithm(schema, found, plain | chosen, chosen.get("alphazero.root"), has_dice)
    if (found | chosen).get("model.policy") and (has_dice or not facts.has_actions):
        found["model.pruner"] = tuned.POLICY_UNITS
    if chosen.get("td.target") != "traces":
        found = _for_optimiser(schema, _for_body(found, chosen), plain, chosen)
    return plain | found | _for_budget(plain | found, chosen)


def _has_dice(game: str, facts: Facts) -> bool:
    return bool(facts.has_dice or game_config(game).get("like_backgammon"))


def _lacks_dice(game: str, facts: Facts) -> bool:
    """False for a user's game, until its code has run."""
    return facts.has_dice is False if is_own(game) else not _has_dice(game, facts)


def _for_algorithm(schema: Schema, found: Keys, values: Keys, root: str | None, has_dice: bool) -> Keys:
    """`found` are the defaults so far that are not the plain ones, here and below."""
    if (name := values["algorithm"]) in tuned.BY_ALGORITHM:
        games = min(found.get("games", tuned.DEFAULT_GAMES), tuned.MOST_SLOW_GAMES)
        of_game = tuned.WITH_DICE[name] if has_dice else game_defaults(values["game"], name)
        found = found | {"games": games} | schema.by_key(tuned.BY_ALGORITHM[name]) | schema.by_key(of_game)
        if name in tuned.LESS_LUCK and game_config(values["game"]).get("like_backgammon"):
            found["td.luck"] = True
        if name == "distill" and values["distill.labels"]:
            found = _without(found, *OF_GAMES)
        elif name == "distill":
            found |= schema.by_key({"distill": {"teacher": tuned.EXPERT}})
        if root and root != found.get("alphazero.root", root):  # a budget for one kind of root does not suit the other
            found = _without(found, "alphazero.simulations")
    elif values["algorithm"] == "cube":
        found = found | schema.by_key(tuned.FOR_CUBE)
    elif is_own(values["algorithm"]):  # it may have no value network to take a softmax of
        found = _without(found, "td.temperature")
    if values["td.target"] == "traces":
        kept = {key: value for key, value in found.items() if not key.startswith(("model.", "td.", "optim."))}
        return kept | tuned.FOR_TRACES
    if values["td.target"] != "returns":
        return _without(found, "td.luck")
    if found.get("td.luck") and values["td.games_at_once"]:  # slots cannot explore, and with dice they need not
        return _without(found, "td.epsilon")
    return found


def _for_body(found: Keys, chosen: Keys) -> Keys:
    if is_own(chosen.get("model.body", "")):
        return _without(found, "model.hidden", "model.activation")
    return found | tuned.FOR_RESNET if chosen.get("model.body") == "resnet" else found


def _for_optimiser(schema: Schema, found: Keys, plain: Keys, chosen: Keys) -> Keys:
    """A game's own tuning is for its own optimiser, and for the activations that need none of theirs."""
    values = plain | found | chosen
    row = tuned.ANY_CLASS if is_own(values["optim.name"]) else values["optim.name"]
    for_activation = tuned.BY_ACTIVATION.get(values["model.activation"], {}).get(row, {})
    if values["optim.name"] == (plain | found)["optim.name"] and not for_activation:
        return found
    kept = {key: value for key, value in found.items() if Role.TUNED not in schema.role(key)}
    return kept | schema.by_key({"optim": tuned.BY_OPTIMISER[row] | for_activation})


def _for_budget(defaults: Keys, chosen: Keys) -> Keys:
    """The budget in games, and what gives the run a curve worth reading."""
    is_timed = chosen.get("minutes") or chosen.get("cpu_minutes")
    games = None if is_timed else chosen.get("games") or defaults["games"]
    found, is_short = Keys(games=games), games is not None and games < tuned.SHORT_RUN
    if games and not is_short:  # there is at most one point a round
        found["td.games_per_round"] = min(defaults["td.games_per_round"], games // (tuned.POINTS - 1))
    if "eval.every" in chosen or ("eval.points" in chosen and chosen["eval.points"] is None):
        return found
    if "eval.games" not in chosen:
        return found | {"eval.points": tuned.POINTS, "eval.max_share": tuned.MAX_SHARE}
    if games and not is_short:  # large matches are played less often
        gaps = max(games // (2 * chosen["eval.games"]), games // defaults["eval.every"], 1)
        return found | {"eval.points": min(1 + gaps, tuned.POINTS)}
    return found if is_short else found | {"eval.points": tuned.POINTS}


def _for_new_network(schema: Schema, defaults: Keys, chosen: Keys, facts: Facts) -> Keys:
    """The sizes and the learning rate that suit its budget.

    Traces step after every move, policies play many games at once, and a GPU's games in a time are not known.
    """
    values = defaults | chosen | {"games": defaults["games"]}
    is_on_gpu = facts.on_gpu or values["td.games_at_once"]
    if values["td.target"] == "traces" or (is_on_gpu and not values["games"]):
        return {"td.ramp_games": None}
    of_game = _defaults(schema, {"game": values["game"]})
    rate = learning_rate(of_game, values)
    has_own_sizes = values["algorithm"] in tuned.BY_ALGORITHM
    if has_own_sizes or values["init"] or values["extend"]:  # the last two take a share of that rate
        return rate | {"td.ramp_games": None}
    sizes_hold = is_on_gpu or values["optim.schedule"] == "constant" or any(key in chosen for key in SIZES)
    ramp = {"td.ramp_games": None if sizes_hold else ramp_games(of_game, values)}
    return budget_sizes(of_game, values, chosen) | rate | ramp


def _for_gpu(defaults: Keys, preset: Keys, user: Keys) -> Keys:
    """A GPU's sizes. They replace those of a preset for the CPU, which is one that keeps no games at once."""
    fixed = preset | user if "td.games_at_once" in preset else user
    if "td.games_at_once" in fixed and fixed["td.games_at_once"] is None:
        return {}
    of_cpu = [key for key in ("td.games_per_round", "optim.batch_size", "optim.lr") if key not in fixed]
    sizes = gpu_sizes(defaults | _without(preset | user, "games", *of_cpu), fixed.get("td.games_per_round"))
    if "optim.batch_size" in fixed or "init" in preset:  # the rate is that for our batch, and for a new network
        sizes = _without(sizes, "optim.lr")
    if "td.replay" in preset and "td.games_per_round" in sizes:  # it keeps about as many games
        games = preset["td.replay"] * (defaults | preset)["td.games_per_round"]
        sizes["td.replay"] = max(round(games / sizes["td.games_per_round"]), 1)
    return _without(sizes, *fixed)


def _gpu_note(sizes: Keys, preset: Keys, facts: Facts) -> str:
    taken = _without(sizes, "optim.lr") if facts.rate else sizes  # the rate for `init` is a share of it
    replaced = {key: value for key, value in preset.items() if key in sizes}
    instead = f", in place of the preset's {_in_words(replaced)}" if replaced else ""
    return f"For the GPU, this run takes {_in_words(taken)}{instead}."


# Keys without an effect


def _unused(schema: Schema, values: Keys, defaults: Keys, facts: Facts) -> Iterator[tuple[str, str]]:
    """Each key that has no effect beside these values, with the cause. An own algorithm may read any key."""
    yield from unused_keys(values)
    for group in ("td", "optim"):
        if values[f"{group}.schedule"] != "constant" and values[f"{group}.final_fraction"] == 1:
            yield f"{group}.schedule", f"needs a {group}.final_fraction below 1 to fall to"
    if _has_dice(values["game"], facts):
        yield "alphazero.solver", "proves nothing in a game with dice"
    if not facts.has_symmetries and values["algorithm"] != "cube" and not is_own(values["algorithm"]):
        yield "td.symmetries", f"{values['game']} has no mirror images"
    if values["optim.name"] == "sgd" and values["optim.betas"][:1] == defaults["optim.betas"][:1]:
        yield "optim.betas", "sgd takes only the first, as its momentum"
    for key, value in values.items():
        needed = schema.metadata_along(key)[-1].get("needs")
        if needed and value and not values[needed]:
            yield key, f"needs {needed}"
    if values["eval.points"] is not None:
        yield "eval.every", "give this key or eval.points, and not both"
    if values["eval.max_share"] is not None:
        yield "eval.games", "give this key or eval.max_share, and not both"


# Layers


def _over(schema: Schema, *layers: Keys) -> Keys:
    """Each layer over those before it, whose keys give way to any that replace them."""
    return reduce(lambda lower, upper: _patched(_without(lower, *schema.replaced_by(upper)), upper), layers)


def _patched(lower: Keys, upper: Keys) -> Keys:
    """`lower | upper`, but a `Patch` changes the dictionary beneath it."""
    values = lower | upper
    for key, patch in upper.items():
        if isinstance(patch, Patch) and isinstance(lower.get(key), dict):
            values[key] = type(lower[key])(merged(plain_value(lower[key]), patch))
    return values


def _without(values: Mapping[str, Any], *keys: str) -> Keys:
    return {key: value for key, value in values.items() if key not in keys}


def _in_words(values: Keys) -> str:
    texts = {key: json.dumps(plain_value(value), separators=(",", ":")) for key, value in values.items()}
    return " ".join(f"{key}={text}" for key, text in texts.items()).replace('"', "")
