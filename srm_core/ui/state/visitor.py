"""Tell visitors apart across reloads, by a cookie that ends when their browser closes."""

import re
import secrets

import streamlit as st

COOKIE = "srm_lab_visitor"


def visitor_id() -> str:
    """Return a secret that no link holds. Where a host drops cookies, it lasts until a reload."""
    if COOKIE not in st.session_state:
        sent = st.context.cookies.get(COOKIE)
        is_ours = isinstance(sent, str) and re.fullmatch("[0-9a-f]{32}", sent)
        st.session_state[COOKIE] = sent if is_ours else secrets.token_hex(16)
    return str(st.session_state[COOKIE])


def remember_visitor() -> None:
    """Set the cookie. Streamlit can read cookies, and only a script can write one."""
    cookie = f"{COOKIE}={visitor_id()}; Path=/; SameSite=Lax"
    st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)
