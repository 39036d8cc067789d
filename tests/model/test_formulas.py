from dataclasses import replace

import numpy as np
import pytest

import foreplan
from foreplan import InputError
from foreplan.agents import Prior, make_agent
from foreplan.meta import optimal_samples
from foreplan.model.formula import Variable, parse_formula, term_name
from foreplan.model.population import make_population
from foreplan.model.regression import make_regression, order_notes


@pytest.fixture(scope="module")
def study():
    study = foreplan.simulate("uncertain-planet", "pruning", 8, effect={"group": 0, "session": 0}).study
    number = study.trials["participant"].str[1:].astype(int)
    extras = {"age": 20.0 + number**2, "months": 12 * (20.0 + number**2), "BIS-15": number % 3, "site": "here"}
    extras |= {"iq": (100.0 + number).where(number != 2), "typo": number.astype(str).where(number != 3, "n/a")}
    return replace(study, trials=study.trials.assign(**extras))


def population_of(study, *formulas, priors=None):
    regression = make_regression(study, formulas, ["beta", "theta", "kappa"])
    return make_population(make_agent(study.task, "discounted-pruning", 3), regression, priors or {}, False)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("depth ~ 1", []),
        ("Depth~a*b", ["a", "b", "a:b"]),
        ("depth ~ (a + b + c)**2 - b:c", ["a", "b", "c", "a:b", "a:c"]),
        ("depth ~ a + b + b:a", ["a", "b", "a:b"]),
        ("depth ~ log(age) + C(x) + `BIS-15` + rank(`my score`)", ["log(age)", "x", "BIS-15", "rank(my score)"]),
    ],
)
def test_formulas_expand_to_terms(text, terms):
    outcome, parsed = parse_formula(text)
    assert (outcome, list(map(term_name, parsed))) == ("depth", terms)


@pytest.mark.parametrize(
    "code", ["open('{}', 'w')", "{{open('{}', 'w')}}", "log(open('{}', 'w'))", "C(age, open('{}', 'w'))"]
)
def test_a_formula_never_runs_code(study, tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="not allowed"):
        population_of(study, "depth ~ " + code.format("touched"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("group", "needs an outcome"),
        ("dpeth ~ group", "Did you mean 'depth'"),
        ("alpha ~ group", "Unknown outcome 'alpha'"),
        ("depth ~ gruop", "'gruop'. Did you mean 'group'"),
        ("depth ~ site", "site is constant"),
        ("depth ~ age + months", "months is collinear"),
        ("depth ~ BIS-15", "backticks"),
        ("depth ~ group:replanning", r"Write group \* replanning"),
        ("depth ~ 0 + group", "intercept"),
        ("depth ~ group + (1|participant)", "added for you"),
        ("depth ~ group +", "cannot be read"),
        ("depth ~ (group", "cannot be read"),
        ("depth ~ .", r"cannot be read|not allowed"),
        ("depth ~ 2", r"cannot be read|not allowed"),
        ("depth ~ (a + b + c)**99", "too large"),
        ("depth ~ " + "(" * 400 + "a" + ")" * 400, "too large"),
        ("depth ~ log(`BIS-15`)", "participant p003, who has 0"),
        ("depth ~ log(group)", "needs numbers"),
        ("depth ~ typo", "p003 has 'n/a'"),
        ("depth ~ action", "part of what the model explains"),
        ("depth ~ C(block)", "144 levels"),
    ],
)
def test_a_bad_formula_is_named(study, formula, message):
    with pytest.raises(InputError, match=message):
        population_of(study, formula)


def test_the_default_formula_crosses_what_the_study_varies(study):
    population = population_of(study, "theta ~ age")
    depth, beta, theta, kappa = population.regression.texts(population.agent)
    assert depth.split(" ~ ")[1] == beta.split(" ~ ")[1]
    assert depth.startswith("depth ~ replanning + group + session + replanning:group")
    assert depth.endswith("replanning:group:session")
    assert (theta, kappa) == ("theta ~ age", "kappa ~ group")


def test_the_default_formula_drops_what_an_empty_cell_hides(study):
    kept = study.trials.query("group == 'A' or session == '1'").reset_index(drop=True)
    regression = population_of(replace(study, trials=kept)).regression
    assert "leaves out group:session, replanning:group:session" in regression.notes[0]
    assert len(regression.formulas["depth"]) == 5


def test_a_missing_predictor_leaves_the_participant_out(study):
    fitted = population_of(study, "depth ~ IQ").regression.study
    assert fitted.left_out == (("p002", "no value for iq"),)
    assert len(fitted.participants) == 7


def test_slopes_spreads_and_intercepts_follow_the_rules(study):
    population = population_of(study, "depth ~ replanning * group", priors={"depth3:replanning": Prior(0, 2, 3)})
    names = [entry.name for entry in population.entries]
    assert names[-3:] == ["depth3", "depth3:replanning[medium]", "depth3:replanning[high]"]
    assert len(names) == 4 * 3 + 1
    scales = {spread.name: spread.scale for spread in population.spreads}
    assert len(scales) == 4 * 2 + 1 + 3
    assert (scales["depth2:replanning"], scales["depth3:replanning"], scales["depth3"], scales["block"]) == (
        0.5,
        3,
        1.5,
        1,
    )
    assert len(population.coefficients) == 2 * len(names)
    assert population.items.intercepts == 144
    assert population_of(study, "depth ~ group * session + age").items.intercepts == 0


def test_groups_with_different_designs_get_block_intercepts(study):
    kept = study.trials.query("(group == 'A') == (block <= 72)").reset_index(drop=True)
    assert population_of(replace(study, trials=kept), "depth ~ group").items.intercepts == 144


def test_contrasts_are_orthonormal_and_numbers_standardised(study):
    regression = population_of(study, "depth ~ replanning + age").regression
    contrasts = regression.predictors[Variable("replanning")].encode(np.arange(3))
    np.testing.assert_allclose(contrasts.T @ contrasts, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(contrasts.sum(0), 0, atol=1e-12)
    age = regression.predictors[Variable("age")].values
    assert (age.mean(), age.std()) == pytest.approx((0, 1))


def test_task_predictors_follow_from_the_rules(study):
    blocks = population_of(study, "depth ~ myopic_gap + normative_samples + replanning_steps").regression.study.blocks
    assert (blocks["replanning_steps"] == blocks["replanning"].map({"high": 2, "medium": 1, "none": 0})).all()
    for block in blocks.head(40).to_dict("records"):
        rules = (study.task.rule(block, 0, block["start"], action) for action in study.task.actions)
        values = [sum(p * reward for _, p, reward in rule.outcomes) for rule in rules]
        assert block["myopic_gap"] == abs(values[0] - values[1])
        assert block["normative_samples"] == optimal_samples(np.divide(values, 10), 0.001)


def test_a_condition_that_follows_block_order_gets_a_trend_or_a_caution():
    design = foreplan.built_in_design("noisy-jump")
    in_halves = design.sort_values("noise").assign(block=design["block"].to_numpy())
    mixed, ordered = (foreplan.simulate(design=blocks, participants=2).study for blocks in (design, in_halves))
    for study, terms in ((mixed, ["noise"]), (ordered, ["noise", "block"])):
        regression = make_regression(study, [], [])
        assert [term[0].column for term in regression.formulas["depth"]] == terms
        assert order_notes(regression) == []
    for (note,) in (regression.notes, order_notes(make_regression(ordered, ["depth ~ noise"], []))):
        assert "noise is confounded with block order" in note
        assert "low 75%, high 25%" in note
