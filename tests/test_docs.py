import io
import re
import shlex
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml

from docs import config
from rlgames import new_model, save
from rlgames.cli.commands import COMMANDS
from rlgames.cli.help import keys_of, keys_of_command
from rlgames.games.backgammon import Position
from rlgames.players.player import PLAYERS
from tests.stand_in_gpu import stand_in_gpu
from tests.support import ROOT, succeeds

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
PAGES += [*ROOT.glob("notebooks/*.md"), ROOT / "CONTRIBUTING.md"]
SMALL = {
    "train": {"games": 20, "eval.games": 2},
    "evaluate": {"games": 2},
    "tournament": {"games": 2},
    "label": {"decisions": 2},
    "compare": {"games": 2, "decision_games": 2, "decision_trials": 2},
}
SMALLER = {
    r"^trials=.*": "trials=[2]",
    r"^(truncate|candidates)=\[(\d+,\d+),.*": r"\1=[\2]",
    r"(seed|lam)=([^,]*,[^,]*),.*": r"\1=\2",
    r"seconds=.*": "seconds=0.05",
    r"=hypergammon_2": "=hypergammon_1",
}


def blocks(kind, page):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.S)


def commands(page):
    lines = [line.removeprefix("$ ") for block in blocks("(?:sh|console)", page) for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rlgames ")]


def made_small(name, words):
    """The same command with little work to do, or None if it needs a GPU, Slurm or a cluster."""
    if re.search("cuda|slurm|cluster=|joblib", " ".join(words)):
        return None
    small = {} if "resume=" in words[0] or {"exact=true", "best_response=true"} & set(words) else SMALL.get(name, {})
    if small and any(word.startswith("match_length=") for word in words):
        small = {"matches": 2}
    kept = [word for word in words if word.partition("=")[0] not in (*small, "minutes", "cpu_minutes")]
    for pattern, smaller in SMALLER.items():
        kept = [re.sub(pattern, smaller, word) for word in kept]
    return kept + [f"{key}={value}" for key, value in small.items()]


def resolve_only(rlgames, name, words):
    """Check a command's settings. In place of a training run it leaves a network, for a later command's `init`."""
    single = [re.sub(r"^([\w.]+=(?:[\w.]+|\[[\d,]+\])),.*", r"\1", word) for word in words if word != "-m"]
    with stand_in_gpu() if "device=cuda" in words else nullcontext():
        config = yaml.safe_load(succeeds(rlgames(name, *single, "--cfg", "job")))
    if name == "train" and str(config["out"]).startswith("runs/"):
        Path("runs").mkdir(exist_ok=True)
        save(new_model(game=config["game"], **config["model"]), config["out"])


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_documented_commands_run_at_a_small_size(rlgames, monkeypatch, page):
    """In an empty folder, as after a plain install. Only the studies need a checkout."""
    is_of_studies = page.name == "results.md"
    if is_of_studies:
        Path("experiments").symlink_to(ROOT / "experiments")
    for kind, file in (("python", "mine.py"), ("yaml", "small.yaml")):
        Path(file).write_text("".join(blocks(kind, page)))
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n" * 10))
    for name, *words in commands(page):
        small = made_small(name, words or ["seed=0"])
        if small is None or is_of_studies:  # which have run
            resolve_only(rlgames, name, words)
        else:
            outcome = rlgames(name, *small)
            assert outcome.status == 0, (words, outcome.err)


def test_the_config_reference_is_current():
    assert config.PAGE.read_text("utf-8") == config.page(), "run python -m docs.config"


@pytest.mark.slow
def test_the_python_page_runs(capsys):
    for block in blocks("python", ROOT / "docs/python.md"):
        exec(block, {})
    assert "8/5 6/5 sGfwATDgc/ABMA" in capsys.readouterr().out


def test_every_key_has_a_meaning():
    keys = [key for command in COMMANDS.values() for key in keys_of_command(command)]
    keys += [key for player in PLAYERS.values() for key in keys_of(player, player().to_dict())]
    assert len(keys) > 200
    assert [key.name for key in keys if len(key.meaning.split()) < 2] == []


@pytest.mark.parametrize("module", ["", ".api", ".envs", ".errors", ".events", ".games.backgammon", ".players"])
def test_the_api_reference_has_every_exported_name(module):
    shown = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))
    for_the_command_line = {"review_or_fail", "resume_review_or_fail"}
    assert set(import_module(f"rlgames{module}").__all__) - shown - for_the_command_line == set()


def test_every_doi_and_arxiv_number_of_the_methods_is_in_the_bibliography():
    linked = re.findall(r"(?:doi.org|arxiv.org/abs)/([^)]+)", (ROOT / "docs/methods.md").read_text("utf-8"))
    listed = re.findall(r"(?:doi|eprint) *= *\{(.*?)\}", (ROOT / "docs/references.bib").read_text("utf-8"))
    assert len(listed) > 30
    assert set(map(unquote, linked)) == set(listed)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page} links to {target}"


def test_links_lead_to_headings_that_exist():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page} links to {target}#{anchor}"


def test_the_graded_position_in_the_manual_is_read_and_is_what_its_class_says(rlgames):
    row = blocks("json", ROOT / "docs/files.md")[0]
    Path("row.jsonl").write_text(row)
    assert "entering" in succeeds(rlgames("grade", "player=pubeval", "positions=row.jsonl"))
    assert Position.parse(yaml.safe_load(row)["position"]).on_roll[24] == 1
