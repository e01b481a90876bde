"""Writes config.md from the schemas and the comments in configs/. Run it as `python -m docs.config`."""

import json
import re
import types
from collections.abc import Iterator
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from rlgames.cli.main import COMMANDS
from rlgames.players.player import PLAYERS, Player
from rlgames.reporting.files import markdown
from rlgames.settings import Between, RunSettings, Settings

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Config reference

Written by `python -m docs.config`. Give keys as `key=value`; `--cfg job` shows the result without running it. A value
outside its limits is refused at once. The limits of a list are those of each item, and `model.hidden` holds at most
16 layers."""


def _allowed(kind: Any) -> str:
    origin, args = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType, tuple):
        return _allowed(args[0])
    if origin is Annotated:
        limits = args[1]
        return f"{limits.low:,} to {limits.high:,}" if isinstance(limits, Between) else ""
    return ", ".join(args) if origin is Literal else ""


def _limits(schema: type[Settings], prefix: str = "") -> dict[str, str]:
    hints, limits = get_type_hints(schema, include_extras=True), {}
    for field in fields(schema):
        kind = hints[field.name]
        is_group = isinstance(kind, type) and issubclass(kind, Settings) and kind is not Player
        limits |= _limits(kind, f"{field.name}.") if is_group else {prefix + field.name: _allowed(kind)}
    return limits


def _keys(name: str, schema: type[Settings]) -> Iterator[dict[str, str]]:
    limits, group = _limits(schema), ""
    text = (PAGE.parents[1] / "configs" / f"{name}.yaml").read_text("utf-8").partition("\n\n")[2]
    for indent, key, default, comment in re.findall(r"^( {0,2})(\w+):([^#\n]*)#?(.*)", text, re.M):
        group = group if indent else f"{key}."
        if default.strip():
            key = group + key if indent else key
            yield {"key": key, "default": default, "limits": limits.get(key, ""), "meaning": comment}


def page() -> str:
    sections = [INTRODUCTION, "## Every command", markdown(list(_keys("run", RunSettings)))]
    for name in COMMANDS:
        schema = import_module(f"rlgames.cli.{name}").COMMAND.schema
        sections += [f"## {name}", markdown(list(_keys(name, schema)))]
    lines = [
        {"player": name, "key": key, "default": json.dumps(player().to_dict()[key]).strip('"'), "limits": limits}
        for name, player in PLAYERS.items()
        for key, limits in _limits(player).items()
        if limits
    ]
    return "\n\n".join([*sections, "## Limits of [players](players.md)", markdown(lines)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
