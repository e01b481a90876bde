import re
import shlex
from importlib import import_module

import pytest
import yaml

from rlgames.players.player import PLAYERS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md"), *ROOT.glob("experiments/**/*.md")]


def blocks(kind, page):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.S)


def test_documented_commands_fit_their_schemas(rlgames):
    lines = [line for page in PAGES for block in blocks("sh", page) for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if re.match(r"rlgames (?!.* -m )", line)]
    assert len(commands) > 10
    for name, *words in commands:
        status, shown, _ = rlgames(name, *words, "--cfg", "job")
        assert status == 0, words
        config = {key: value for key, value in yaml.safe_load(shown).items() if key != "resume"}
        import_module(f"rlgames.cli.{name}").COMMAND.schema.from_dict(config)


def test_the_python_page_runs(capsys):
    for block in blocks("python", ROOT / "docs/python.md"):
        exec(block, {})
    assert "8/5 6/5 sGfwATDgc/ABMA" in capsys.readouterr().out


@pytest.mark.parametrize("name", PLAYERS)
def test_the_players_page_gives_the_true_defaults(name):
    row = re.search(rf"^\| `{name}` \| (?:all|backgammon) \|(.*)", (ROOT / "docs/players.md").read_text(), re.M)[1]
    documented = {key: yaml.safe_load(value) for key, value in re.findall(r"`(\w+)=?([^`]*)`", row)}
    assert {"name": name, **documented} == PLAYERS[name]().to_dict()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"
