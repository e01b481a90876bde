import json
import math
from dataclasses import asdict

import pytest

from rlgames.evaluation.history import History, Parent, PastGrade, Stage
from rlgames.plain_data import from_plain
from rlgames.stats import Estimate, with_null_ends


def test_nested_records_come_back_from_json_with_their_open_ends():
    grades = [PastGrade(0, 0.5, 0, "digest", Estimate(0.5, 0, math.inf), None)]
    history = History(Parent("weights", 20), grades=grades, stages=[Stage(40)], inputs={"td.starts": "digest"})
    assert from_plain(History, json.loads(json.dumps(with_null_ends(asdict(history))))) == history


def test_other_keys_are_passed_over_and_only_a_default_may_be_missing():
    assert from_plain(Parent, {"weights": "digest", "other": 1}) == Parent("digest")
    with pytest.raises(TypeError, match="weights"):
        from_plain(Parent, {"games": 1})
