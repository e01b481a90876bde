import ast
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from rlgames.cluster import source_digest
from tests.support import ROOT, TINY, result_of

LAYERS = ["cli", "api", "reporting", "training", "evaluation", "players", "search", "models", "games"]


def test_imports_point_one_way():
    for number, layer in enumerate(LAYERS):
        banned = (*(f"rlgames.{above}" for above in LAYERS[:number]), *(("hydra", "omegaconf") if number else ()))
        for path in (ROOT / "rlgames" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    module = getattr(node, "module", None) or node.names[0].name
                    assert not module.startswith(banned), f"{path} imports {module}"


def test_a_wheel_holds_everything_and_trains_without_bounds_checks():
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "source"], check=True)
    with zipfile.ZipFile(next(Path("source/dist").iterdir())) as wheel:
        wheel.extractall("site")
        names = set(wheel.namelist())
    for folder, packaged in (("rlgames", "rlgames"), ("configs", "rlgames/_configs")):
        files = (path for path in Path("source", folder).rglob("*") if path.is_file())
        assert {f"{packaged}/{path.relative_to(Path('source', folder))}" for path in files} <= names
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"rlgames"}

    script = "import sys, rlgames.cli.main as m; assert '/site/' in m.__file__; sys.exit(m.main())"
    words = ("train", *TINY, "games=200", "eval.opponents=[]", "out=run")
    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve()), "NUMBA_BOUNDSCHECK": "0"}
    subprocess.run([sys.executable, "-c", script, *words], env=environment, check=True)
    assert result_of("run")["games"] == 200
    assert source_digest(Path("site/rlgames").resolve()) == source_digest()
