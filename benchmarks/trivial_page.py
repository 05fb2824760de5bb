"""The baseline for the drag benchmark: a range input, and the least that can answer it."""

import streamlit as st

slider = st.components.v2.component(
    "trivial",
    html='<input id="srm-lam" type="range" value="0">',
    js="""export default ({ parentElement, setStateValue }) => {
        const input = parentElement.querySelector("input");
        input.oninput = () => setStateValue("value", input.value);
    };""",
    isolate_styles=False,
)
st.text(f"value {slider(key='slider', on_value_change=lambda: None).value}")
