import literal
import pytest

from foreplan.agents import PARTS
from validation import parts

TOGETHER = [["breadth", "late", "sticky", "aversive"], ["kappa", "surprise", "commit"], ["loss", "patience", "lapse"]]


def test_no_part_goes_unchecked():
    assert {name for names in TOGETHER for name in names} == set(parts.TRUTHS) == set(PARTS) == set(literal.PARTS)


@pytest.mark.slow
@pytest.mark.parametrize("names", TOGETHER, ids="+".join)
def test_parameters_are_recovered(names):
    table = parts.recovered(names, 0, participants=24)
    assert ((table["estimate"] - table["truth"]).abs() < 3 * table["se"]).all(), table
    assert (table["se"] < [PARTS[name].parameters[0].prior.mean_sd / 3 for name in names]).all(), table
    assert (table["correlation"].drop("commit", errors="ignore") > parts.LEAST_CORRELATION).all(), table
