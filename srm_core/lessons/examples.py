"""Each lesson's effect on a bundled study, measured by the same settings that its link holds."""

import numpy as np

from srm_core.api import solve
from srm_core.charts.style import number
from srm_core.evaluation.held_out import outcomes_of
from srm_core.evaluation.methods import METHODS
from srm_core.lessons.lesson import Example
from srm_core.metrics import ACCURACY, LOG_LOSS, Difference, Metric, differences
from srm_core.records.gates import read_gates
from srm_core.records.history import read_runs
from srm_core.records.settings import RunSettings
from srm_core.solver import Settings
from srm_core.study import Study

ADULT = "On the Adult census data"


def hidden_group() -> Example:
    erm = solve(Study.open("adult"), tau=0, prior="uniform")
    return Example(
        f"{ADULT}, ERM's average risk over {len(erm.risks)} environments is "
        f"{erm.risks.mean():.2f}. In “{erm.environments[erm.risks.argmax()]}” it is "
        f"{erm.risks.max():.2f}.",
        {"See ERM on Adult": "?study=adult&prior=uniform&tau=0#closer"},
    )


def mixed_adversary() -> Example:
    solution = solve(Study.open("wages-middle-1"), lam=0)
    chosen = np.flatnonzero(solution.mixture > 0.01)
    shares = ", ".join(f"{solution.environments[at]} ({solution.mixture[at]:.0%})" for at in chosen)
    return Example(
        f"In a survey of wages over {len(solution.mixture)} years, the best adversary mixes "
        f"{len(chosen)} of them: {shares}. The learner's reply leaves them tied for the worst "
        "risk.",
        {"See Group DRO on the wages": "?study=wages-middle-1&lam=0"},
    )


def dial() -> Example:
    study = Study.open("adult")
    erm, group_dro = (solve(study, tau=tau, prior="uniform").risks for tau in (0, np.inf))
    return Example(
        f"{ADULT}, turning τ from 0 to its end lowers the worst risk from {erm.max():.3f} to "
        f"{group_dro.max():.3f}, and raises the average from {erm.mean():.3f} to "
        f"{group_dro.mean():.3f}.",
        {"Turn τ on Adult": "?study=adult&prior=uniform&tau=0.05&panel=path#closer"},
    )


def chased_year() -> Example:
    study = Study.open("wages-early-3")
    solution = solve(study, lam=0)
    chased = solution.mixture.argmax()
    cost = held_out_difference(study, Settings(), "group-dro", "erm", LOG_LOSS)
    return Example(
        f"In one trial on a survey of wages, Group DRO's adversary puts "
        f"{solution.mixture[chased]:.0%} on {solution.environments[chased]}, which is further from "
        f"the rest than {np.sum(solution.prior > solution.prior[chased])} of the other "
        f"{len(solution.prior) - 1} years. On held-out years, its log loss minus ERM's is "
        f"{_with_interval(cost, LOG_LOSS)}. The cost is small, and other trials chase other years.",
        {
            "See the chase": "?study=wages-early-3&lam=0",
            "See its cost": "compare?study=wages-early-3&lam=0&against=erm&metric=log_loss",
        },
    )


def small_prior() -> Example:
    solution = solve(Study.open("adult"), tau=0)
    prior = solution.prior
    return Example(
        f"{ADULT}, “{solution.environments[prior.argmin()]}” lies far from the other environments. "
        f"The prior gives it {prior.min():.1%}, where an even share would be {1 / len(prior):.0%}.",
        {"See the graph of Adult": "?study=adult&tau=0"},
    )


def lost_bet() -> Example:
    study, settings = Study.open("adult"), Settings(grouping="occupation")
    solution = solve(study, lam=0, grouping=settings.grouping)
    chased = solution.mixture.argmax()
    lead = held_out_difference(study, settings, "srm", "group-dro", ACCURACY)
    return Example(
        f"{ADULT} by occupation, Group DRO backs “{solution.environments[chased]}”, which is less "
        f"central than {np.sum(solution.prior > solution.prior[chased])} of the other "
        f"{len(solution.prior) - 1}, and the bet pays. On the held-out government workers, SRM's "
        f"accuracy minus Group DRO's is {_with_interval(lead, ACCURACY)}. The match with this "
        "lesson is partial: the held-out rows lie nearer to another occupation.",
        {"See SRM lose on Adult": "compare?study=adult&grouping=occupation&against=group-dro"},
    )


def overshoot() -> Example:
    study = Study.open("adult")
    calm, wild = (solve(study, lam, solver="gda") for lam in (1, 12))
    return Example(
        f"{ADULT}, the same steps end with an optimality gap of {number(calm.gap)} at λ = 1. At "
        f"λ = 12 they oscillate, and the gap is {number(wild.gap)}. It is 0 at the saddle point.",
        {"See the steps on Adult": "?study=adult&solver=gda&lam=12&panel=steps#closer"},
    )


def evolution_and_gates() -> Example:
    study = Study.open("adult-evolved")
    run = read_runs(study)[1][RunSettings.from_preset("paper").key]
    lead = read_gates(study)["evolved"].scores.lead("vanilla", "uniform", "test-ood")
    return Example(
        f"{ADULT}, the paper's fitness climbs to {run.fitness[-1].max():.1%} while accuracy on new "
        f"rows is {run.scores('test-id')[-1]:.1%}. A gate over the evolved models gains little: "
        f"its held-out accuracy minus uniform weights' is {_with_interval(lead, ACCURACY)}.",
        {"See evolution on Adult": "evolution", "See gates": "gates"},
    )


def held_out_difference(
    study: Study, settings: Settings, first: str, second: str, metric: Metric
) -> Difference:
    one, other = (
        outcomes_of(METHODS[key].fit, study, settings, "test-ood") for key in (first, second)
    )
    return differences([(one, other)], metric)[0]


def _with_interval(difference: Difference, metric: Metric) -> str:
    estimate = metric.change(difference.estimate)
    return f"{estimate} {metric.unit} (95% interval {difference.span(metric)})"
