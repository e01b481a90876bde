"""What the folders of earlier releases meant, in today's terms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlgames.folders import read_result

FIRST_NETWORKS = {"best": "9dde68ca50b8f665"}  # the digests of the weights that release 0.1.0 shipped


def with_match_equities_named(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config or journal's first line. Up to release 0.2.0, null stood for the computed table."""
    may_have_used_table = bool(settings.get("match_length", True))  # without that key, positions bring their scores
    if settings.get("match_equities", "") is None and may_have_used_table:
        return {**settings, "match_equities": "computed"}
    return dict(settings)


def lacks_its_tables(finished: Path) -> bool:
    """Whether it is a tournament that was stopped at its very end. Release 0.2.0 wrote result.json before the rest."""
    return "ratings" in read_result(finished) and not (finished / "ratings.svg").exists()
