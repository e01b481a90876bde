"""Stop a match or a comparison, and see what it leaves."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from rlgames.evaluation.journal import Journal
from tests.support import result_of

_CIRCUMSTANCES = ("cpu_seconds", "opponent_cpu_seconds", "wall_seconds", "threads", "on_frontier")
_CIRCUMSTANCES += ("best", "cheapest_good")  # which CPU times decide, among equals


@contextmanager
def stopped_after(chunks):
    """Ctrl-C comes when the journal holds this many."""
    add = Journal.add

    def add_or_stop(journal, entry):
        if len(journal.entries) == chunks:
            raise KeyboardInterrupt
        add(journal, entry)

    with patch.object(Journal, "add", add_or_stop):
        yield


def figures_of(folder):
    """All of a result that does not depend on how it was run."""

    def kept(value):
        if isinstance(value, dict):
            return {key: kept(item) for key, item in value.items() if key not in _CIRCUMSTANCES}
        return list(map(kept, value)) if isinstance(value, list) else value

    return kept(result_of(folder))


def contents_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}
