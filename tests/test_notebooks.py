import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

from tests.support import ROOT

pytestmark = pytest.mark.slow

SMALL = "GAME, GAMES, MATCH_GAMES, DECISIONS, DEEPEST, BUDGETS = 'hypergammon_1', 12, 10, 20, 1, [10, 30]"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    parameters.source = SMALL
    on_loopback = Config({"KernelManager": {"ip": "127.0.0.1"}})
    NotebookClient(notebook, config=on_loopback, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ()))
