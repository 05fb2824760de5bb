"""The sidebar: which study, and every solver setting that is not a slider."""

from dataclasses import replace

import streamlit as st

from srm_core.evaluation.held_out import split_names
from srm_core.evaluation.tuning import solve_with
from srm_core.graph import DISTANCES
from srm_core.solver import SETS, Settings
from srm_core.study import Study
from srm_core.ui.state.selection import Selection
from srm_core.ui.state.studies import pick_study
from srm_core.ui.state.url import UrlState
from srm_core.ui.widgets.text import code, paragraph

SHRINKAGES = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
MOST_SHARE = 1e6
DIVERGENCES = {key: each.title for key, each in SETS.items()}
PRIORS = {
    "closeness": "Closeness centrality",
    "katz": "Katz centrality",
    "laplacian": "Laplacian centrality",
    "betweenness": "Betweenness centrality",
    "uniform": "Uniform",
    "size": "Environment size",
    "given": "Your own numbers",
}
SPLITS = {
    "test-ood": "Held-out test rows",
    "val-ood": "Held-out validation rows",
    "test-id": "In-distribution test rows",
    "cross-fit": "Fitting rows, cross-fitted",
}


def sidebar_controls(url: UrlState) -> Selection:
    with st.sidebar:
        paragraph(
            "Structure-informed Risk Minimization (SRM) weights a pool of models for "
            "environments that it has not seen.",
            "note",
            "SRM Lab.",
        )
        name, study = pick_study(url)
        grouping = url.pick(
            st.selectbox,
            "grouping",
            "Environments",
            {key: f"By {key} ({len(each.environments)})" for key, each in study.groupings.items()},
            help="How the fitting rows are divided. Each environment is a node of the graph.",
        )
        split = url.pick(
            st.selectbox,
            "split",
            "Score on",
            {key: SPLITS.get(key, key) for key in split_names(study)},
            help="The rows behind the scores. The weights are never fitted on them.",
        )
        tuning = st.container()
        with st.expander("Advanced"):
            settings = _advanced_controls(url, study, grouping)
        selection = Selection(name, study, split, settings).with_sliders(url)
        with tuning:
            _tuning_button(url, selection)
    return selection


def _advanced_controls(url: UrlState, study: Study, grouping: str) -> Settings:
    divergence = url.pick(
        st.selectbox,
        "divergence",
        "Divergence",
        DIVERGENCES,
        help="How the adversary's move away from the prior is measured."
        + "".join(f"\n- **{each.title}**: {each.help}" for each in SETS.values()),
    )
    prior = url.pick(
        st.selectbox,
        "prior",
        "Prior",
        PRIORS,
        disabled=not SETS[divergence].has_prior,
        help="Where the adversary starts. Centrality favours environments like many others.",
    )
    environments = study.grouping(grouping).environments
    return Settings(
        grouping=grouping,
        divergence=divergence,
        prior=_given_prior(url, environments) if prior == "given" else prior,
        distance=url.pick(
            st.selectbox,
            "distance",
            "Distance",
            {
                key: f"{DISTANCES[key].title} ({each.seconds:.2g} s)"
                for key, each in study.grouping(grouping).distances.items()
                if key in DISTANCES
            },
            help="How the difference between two environments' features is measured, with the "
            "time that this took when the study was built. EMD is the earth mover's distance.",
        ),
        combine=url.pick(
            st.selectbox,
            "combine",
            "Combine",
            {"probabilities": "Probabilities", "logits": "Logits"},
            help="Whether the weights average the models' probabilities or their logits.",
        ),
        shrinkage=_shrinkage(url),
        solver=url.pick(
            st.selectbox,
            "solver",
            "Solver",
            {"exact": "Exact", "gda": "The paper's 100 steps"},
            help="The paper's gradient method stops short of the optimum, and takes λ but not τ.",
        ),
        models=_models(url, study),
    )


def _given_prior(url: UrlState, environments: tuple[str, ...]) -> tuple[float, ...]:
    shares = url.numbers("shares", most=MOST_SHARE)
    if len(shares) != len(environments) or not any(shares):
        url.set("shares")
        shares = [1.0] * len(environments)
    keys = [f"share-{position}" for position in range(len(shares))]
    for key, name, share in zip(keys, environments, shares, strict=True):
        st.session_state[key] = share
        st.number_input(
            code(name),
            min_value=0.0,
            max_value=MOST_SHARE,
            step=1.0,
            key=key,
            on_change=lambda: url.set("shares", *(f"{st.session_state[each]:g}" for each in keys)),
            help="This environment's prior, before all of them are scaled to sum to 1.",
        )
    return tuple(shares)


def _shrinkage(url: UrlState) -> float:
    value = url.number("shrinkage", most=SHRINKAGES[-1]) or 0.0
    st.select_slider(
        "Shrinkage μ",
        sorted({*SHRINKAGES, value}),
        format_func="{:g}".format,
        help="Pulls the weights towards uniform, as stopping the gradient method early does.",
        **url.bind("shrinkage", value, lambda chosen: [f"{chosen:g}"] if chosen else []),
    )
    return value


def _models(url: UrlState, study: Study) -> tuple[str, ...] | None:
    chosen = [name for name in study.models if name in url.values.get("models", [])]
    url.set("models", *chosen)
    st.multiselect(
        "Models",
        study.models,
        placeholder=f"All {len(study.models)}",
        help="Weight only these. Uniform weights then average the same ones.",
        **url.bind("models", chosen, list),
    )
    return tuple(chosen) or None


def _tuning_button(url: UrlState, selection: Selection) -> None:
    if st.button(
        "Choose λ for me",
        width="stretch",
        help="Tries λ and shrinkage with one training environment held out at a time. "
        "No test row is seen.",
    ):
        automatic = replace(selection.settings, lam="auto", tau=None, shrinkage=0.0)
        with st.spinner("Holding out each environment in turn…"):
            solution = solve_with(selection.study, automatic)
        url.set("tau")
        url.set("lam", f"{solution.lam:g}")
        url.set("shrinkage", *([f"{solution.shrinkage:g}"] if solution.shrinkage else []))
        tuned = replace(automatic, lam=solution.lam, shrinkage=solution.shrinkage)
        st.session_state["tuned"] = {(selection.name, tuned): solution.notes[-1]}
        st.rerun()
    if note := st.session_state.get("tuned", {}).get((selection.name, selection.settings)):
        st.caption(note)
