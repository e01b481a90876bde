"""What the folders of earlier releases meant, in today's terms."""

from collections.abc import Mapping
from typing import Any


def with_match_equities_named(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config or journal's first line. Up to release 0.2.0, null stood for the computed table."""
    may_have_used_table = bool(settings.get("match_length", True))  # without that key, positions bring their scores
    if settings.get("match_equities", "") is None and may_have_used_table:
        return {**settings, "match_equities": "computed"}
    return dict(settings)
