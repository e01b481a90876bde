"""Which match equity table is used."""

from pathlib import Path

import pytest

from rlgames.errors import InputError
from rlgames.folders import read_config
from rlgames.games.stakes import LONGEST_MATCH, Stakes
from rlgames.search.cube.match_equities import match_equities
from tests.support import succeeds


def test_the_default_is_kazaross_xg2():
    table = match_equities(None)
    table.require_score(LONGEST_MATCH)
    assert table.chance(Stakes(away=1, opponent_away=2, crawford=True)) == 0.67736
    assert table.chance(Stakes(away=2, opponent_away=1)) == 0.48803


def test_the_computed_table_is_the_one_that_stored_matches_began_with():
    assert match_equities("computed").digest == "865eccb8fb549dd6"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "name", "shown"),
    [
        ((), "kazaross_xg2", "Kazaross XG2"),
        (("match_equities=null",), "kazaross_xg2", "Kazaross XG2"),
        (("match_equities=computed",), "computed", "the computed"),
    ],
)
def test_a_match_records_its_table_and_keeps_it(rlgames, words, name, shown):
    assert shown in succeeds(rlgames("evaluate", "match_length=3", "matches=2", *words, "out=match"))
    assert read_config(Path("match"))["match_equities"] == name
    assert shown in succeeds(rlgames("evaluate", "resume=match"))


def test_a_table_that_is_a_formula_is_called_one():
    Path("zadeh.xml").write_text('<met><pre-crawford-table type="zadeh"><parameters/></pre-crawford-table></met>')
    with pytest.raises(InputError, match="the parameters of GNU Backgammon's formula 'zadeh'"):
        match_equities("zadeh.xml")
