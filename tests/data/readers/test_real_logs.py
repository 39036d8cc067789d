import json

import pytest

from foreplan.data import describe, read, read_design


@pytest.mark.parametrize("folder", ["browser/HC", "browser/AUD_only", "browser", "matlab", "matlab-ended-early"])
def test_counts_match_the_reference(shared, folder):
    expected = {each["path"]: each for each in json.loads((shared / "expected/log-counts.json").read_text())}[folder]
    study = read(shared / "data" / folder)
    assert len(study.participants) == expected["participants"]
    assert study.trials["action"].notna().sum() == expected["choices"]
    assert (study.trials["action"] == "jump").sum() == expected["jumps"]
    assert [each.participant for each in study.left_out] == sorted(name for same in expected["copies"] for name in same)
    assert ("Costs: move 2, jump 5" if "matlab" in folder else "Costs: none") in describe(study)


def test_the_studys_own_lists(shared):
    data = shared / "data"
    study = read(data / "browser", covariates=data / "covariates.csv", exclude=data / "exclusions.csv", blocks="21-140")
    people = study.blocks.groupby("participant").first()
    assert people.loc["00390", ["group", "age", "block"]].tolist() == ["HC", 22, 21]
    assert ("01164", "on the exclusion list") in study.left_out
    assert len(study.participants) + len(study.left_out) == 188


def test_the_papers_design(shared):
    task, design = read_design(shared / "data/uncertain-planet/design.csv")
    assert task.name == "uncertain-planet"
    assert design["replanning"].value_counts().to_dict() == {"high": 103, "medium": 17, "none": 24}
