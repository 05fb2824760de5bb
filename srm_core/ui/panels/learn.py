"""The Learn page, as one component. frontend/learn.js is its other half.

The browser is sent every frame of a lesson, so a moved control needs no answer from here. It
reports only once it rests, for the sake of the URL.
"""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
import streamlit as st

from srm_core.charts import style
from srm_core.lessons.course import GLOSSARY, LESSONS
from srm_core.lessons.lesson import Control, Part
from srm_core.lessons.world import ENVIRONMENTS
from srm_core.ui.components import component
from srm_core.ui.state.url import UrlState

KEY = "learn"
PREFIX = "lesson-"  # other pages keep these fields, so they must not clash with theirs
MENU = {key: lesson.name for key, lesson in LESSONS.items()} | {"glossary": "Glossary"}
DIGITS = 5
COLOURS = {
    **style.METHOD_COLOURS,
    **dict(zip(ENVIRONMENTS, (style.MODEL_COLOURS[at] for at in (4, 6, 3)), strict=True)),
    "adversary": style.MODEL_COLOURS[1],
    "risks": style.RISK_COLOURS,
}


def show_lesson(url: UrlState) -> None:
    _take_request(url)
    key = url.choice("lesson", list(MENU))
    content = _content(key)
    data = {
        "menu": list(MENU.items()),
        "key": key,
        "content": content,
        "positions": _positions(url, [Control(**each) for each in content["fields"]]),
        "echo": st.session_state.get("learn-echo"),
        "environments": ENVIRONMENTS,
        "colours": COLOURS,
    }
    component(KEY)(key=KEY, data=data, on_request_change=lambda: None)


def _take_request(url: UrlState) -> None:
    request = (st.session_state.get(KEY) or {}).get("request")
    if not isinstance(request, dict) or request.get("id") == st.session_state.get("learn-echo"):
        return
    st.session_state["learn-echo"] = request.get("id")
    _clear_fields(url)
    url.set("lesson", str(request.get("lesson")))
    for name, text in request.get("values", []):
        url.set(f"{PREFIX}{name}", str(text))


def _positions(url: UrlState, fields: list[Control]) -> dict[str, int]:
    """Read the lesson's fields, and leave in the URL only those that differ from the default."""
    positions = {
        each.name: each.position(url.values.get(PREFIX + each.name, [""])[-1]) for each in fields
    }
    _clear_fields(url)
    for each in fields:
        if positions[each.name] != each.default:
            url.set(PREFIX + each.name, each.values[positions[each.name]])
    return positions


def _clear_fields(url: UrlState) -> None:
    for name in [name for name in url.values if name.startswith(PREFIX)]:
        url.set(name)


@cache
def _content(key: str) -> dict[str, Any]:
    if key not in LESSONS:
        return {"title": MENU[key], "glossary": list(GLOSSARY.items()), "fields": []}
    lesson = LESSONS[key]
    parts = [_part(part, f"-{at + 1}" if at else "") for at, part in enumerate(lesson.parts)]
    fields = [field for part in parts for field in part.pop("fields")]
    content = {
        "title": lesson.title,
        "parts": parts,
        "formulas": lesson.formulas,
        "sighting": asdict(lesson.example()),
        "fields": [vars(each) for each in (*fields, _switch("formula", ["closed", "open"]))],
    }
    return _plain(content)


def _part(part: Part, suffix: str) -> dict[str, Any]:
    scene, question = part.scene(), part.question
    controls = {each.name: each for each in scene.controls}
    guess = _switch(f"guess{suffix}", ["none", *"abcd"[: len(question.options)]])
    answer = _switch(f"answer{suffix}", ["hidden", "shown"])
    shown_at = {name: controls[name].position(text) for name, text in question.shown_at.items()}
    return {
        "title": part.title,
        "paragraphs": part.paragraphs,
        "question": {**vars(question), "shown_at": shown_at, "fields": [guess.name, answer.name]},
        "scene": {**vars(scene), "controls": [vars(each) for each in scene.controls]},
        "fields": [*(each for each in scene.controls if each.kind != "mirror"), guess, answer],
    }


def _switch(name: str, values: list[str]) -> Control:
    return Control(name, "", "", values, values, kind="choice")


def _plain(value: Any) -> Any:
    """Return arrays as lists, and numbers with no more digits than a picture needs."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return round(value, DIGITS) if isinstance(value, float) else value
