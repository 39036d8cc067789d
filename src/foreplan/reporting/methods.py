"""The methods paragraph, from the options that a run really used."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from foreplan.reporting.planning_sentences import is_flexible
from foreplan.reporting.sentences import MEANINGS

REFERENCES = {
    "Kuperwajs & Ma, 2021": "Kuperwajs, I., & Ma, W. J. (2021). Planning to plan: a Bayesian model for optimizing the "
    "depth of decision tree search.",
    "Rigoux et al., 2014": "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model "
    "selection for group studies, revisited. NeuroImage, 84, 971–985.",
    "Sass et al., 2025": "Sass, S.-H., Gönner, L., Frölich, S., Baeuchl, C., Glöckner, F., & Smolka, M. N. (2025). "
    "Anticipated replanning costs influence resource-rational adaptation of planning depth in probabilistic "
    "environments.",
    "Schwarz, 1978": "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics, 6.",
    "Steffen et al., 2023": "Steffen, J., Marković, D., Glöckner, F., Neukam, P. T., Kiebel, S. J., Li, S.-C., & "
    "Smolka, M. N. (2023). Shorter planning depth and higher response noise during sequential decision-making in old "
    "age. Scientific Reports. doi:10.1038/s41598-023-33274-0",
    "Stephan et al., 2009": "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). "
    "Bayesian model selection for group studies. NeuroImage, 46, 1004–1017.",
    "Vehtari et al., 2017": "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation using "
    "leave-one-out cross-validation and WAIC. Statistics and Computing, 27(5). doi:10.1007/s11222-016-9696-4",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: an improved R-hat for assessing convergence of MCMC. Bayesian "
    "Analysis, 16(2). doi:10.1214/20-BA1221",
}

STRATEGIES = {
    "flexible": "contains pruning, planning in full and their discounted forms as special cases",
    "full": "weighs every outcome by its true probability",
    "pruning": "considers only each action's likeliest outcome",
    "discounted-pruning": "considers only each action's likeliest outcome and discounts it by the odds against it (κ)",
    "discounted-full": "weighs every outcome by its true probability and discounts uncertain actions (κ)",
    "learning": "learns the probability of the likeliest outcome from experience (α)",
}
DEPTH_RULES = {
    "carry": "At every step, the look-ahead was that depth or the steps left, if fewer.",
    "spent": "The plan was made once and used up, so the look-ahead shrank by one with each step, to at least one.",
    "independent": "Depth governed the first step; at later steps every possible look-ahead was equally likely.",
    "commit": "In each block, the look-ahead either stayed at that depth or shrank by one with each step.",
}
SCOPES = {"tree": "at every level of the look-ahead", "choice": "only to the action being chosen"}


def methods(run: Mapping[str, Any], statistics: pd.DataFrame) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    text = " ".join([*_model(run), *_predictors(run), *_inference(run), *_tests(statistics)])
    return text, [reference for key, reference in REFERENCES.items() if key in text]


def _model(run: Mapping[str, Any]) -> Iterator[str]:
    model, options = run["models"][0], run["options"]
    strategy, *variants = model["strategy"].split("+")
    blocks = f", blocks {options['blocks']}" if options.get("blocks") else ""
    yield (
        f"Choices of {run['participants']:,} participant{'s' * (run['participants'] > 1)} in the {run['task']} task"
        f"{blocks} were analysed with foreplan {run['versions']['foreplan']}, using a hierarchical Bayesian model of "
        "planning depth (Steffen et al., 2023; Sass et al., 2025)."
    )
    if left_out := {reason["participant"] for reason in run["left_out"]}:
        yield f"Data of {len(left_out):,} were left out, wholly or in part, for the reasons listed in this report."
    if options["drop_at_chance"]:
        yield "Participants whose choices no model predicted better than chance were left out, and all models refitted."
    yield f"The reported strategy, {strategy}, {STRATEGIES.get(strategy, 'was defined by the authors')}."
    parts = [name for name in model.get("parts", variants) if name not in ("carry", "spent", "independent", "lapse")]
    if parts:
        described = (f"{MEANINGS[name]} ({name})" if name in MEANINGS else name for name in parts)
        yield f"The model, {model['strategy']}, had parameters for {'; '.join(described)}."
    if strategy.startswith("discounted") or "kappa" in parts:
        yield f"Discounting applied {SCOPES[model['discount_scope']]}."
    lapse = ", mixed with random choices at a rate of each participant's own" * (
        "lapse" in (*variants, *model.get("parts", ()))
    )
    yield f"Choices followed a softmax of the action values with inverse temperature β and bias θ{lapse}."
    yield f"Each block had one latent depth ({', '.join(map(str, model['depths']))}), which was summed out exactly."
    yield DEPTH_RULES[next((name for name in (*variants, *parts) if name in DEPTH_RULES), "carry")]
    if model["block_intercepts"]:
        yield f"Depth had a random intercept for each of {model['block_intercepts']:,} distinct blocks."
    if model.get("quirks"):
        yield "Each situation (block, step and state) that several participants met had a random effect on the choice."
    apart = ", separately in each group" * options["as_published"]
    replaced = "; ".join(f"{name} {tuple(numbers)}" for name, numbers in options["prior"].items())
    priors = f", except for (mean, sd, scale of the spread) {replaced}" * bool(replaced)
    yield f"Transformed parameters were normal over participants{apart}, with foreplan's default priors{priors}."


def _predictors(run: Mapping[str, Any]) -> Iterator[str]:
    model, options = run["models"][0], run["options"]
    formulas = [formula for formula in model["formulas"] if not formula.endswith("~ 1")]
    if not formulas:
        return
    yield (
        f"Predictors were part of the model ({'; '.join(formulas)}), with a slope per participant for any term that "
        "varied within participants."
    )
    if any("normative_samples" in formula for formula in formulas):
        yield (
            "The predictor normative_samples was the optimal number of samples per action (Kuperwajs & Ma, 2021) at a "
            f"noise of {options['meta_noise']:g} and a cost of {options['meta_cost']:g} reward units."
        )
    yield "Effects are posterior means with 95% intervals, averaged over new participants and blocks."


def _inference(run: Mapping[str, Any]) -> Iterator[str]:
    model, options = run["models"][0], run["options"]
    yield (
        f"The posterior was sampled by Hamiltonian Monte Carlo in {model['chains']} chains of {model['draws']:,} draws "
        f"(seed {run['seed']}); over all population parameters and effects, R-hat was at most {model['max_r_hat']:.3f} "
        f"and the bulk effective sample size at least {model['min_ess']:.0f} (Vehtari et al., 2021)."
    )
    if failed := [other["strategy"] for other in run["models"] if not other["converged"]]:
        yield f"The stopping rule was not met for {', '.join(failed)}."
    if len(run["models"]) > 1:
        evidence = "marginal likelihood" if "parts" in model and not options["as_published"] else "BIC (Schwarz, 1978)"
        yield (
            f"The models {', '.join(each['strategy'] for each in run['models'])} were compared by leave-one-block-out "
            "cross-validation (elpd; Vehtari et al., 2017), and the simplest within two standard errors of the best "
            "was chosen."
        )
        if rough := [other for other in run["models"] if other.get("rule", options)["min_ess"] < options["min_ess"]]:
            size = rough[0]["rule"]["min_ess"]
            yield f"Models that clearly lost were sampled to a bulk effective sample size of {size:g}."
        if sum(not is_flexible(other["strategy"]) for other in run["models"]) > 1:
            yield (
                f"The frequencies of the named strategies were estimated from each participant's {evidence}"
                f"{', here of first choices only' * options['as_published']}, by random-effects selection "
                "(Stephan et al., 2009; Rigoux et al., 2014)."
            )


def _tests(statistics: pd.DataFrame) -> Iterator[str]:
    names = {
        "friedman": "Friedman tests",
        "wilcoxon": "Wilcoxon signed-rank tests (Bonferroni-corrected over a factor's pairs)",
        "anova": "type III analyses of variance (Greenhouse–Geisser-corrected within participants)",
        "spearman": "Spearman correlations",
    }
    if used := [name for test, name in names.items() if (statistics["test"] == test).any()]:
        yield f"Behaviour was analysed with {'; '.join(used)}."
