"""What MkDocs needs to make the reference from the commands' help and the docstrings."""

import re
from typing import Any

from griffe import Extension, Object
from typer import Context, Typer
from typer.cli import get_docs_for_click
from typer.main import get_command

HELP_MARK = "<!-- MkDocs puts every command's help here. -->"


def on_page_markdown(markdown: str, **_: Any) -> str:
    if HELP_MARK not in markdown:
        return markdown
    from precompute.cli import make_app
    from srm_core.cli.commands import app as lab

    return markdown.replace(HELP_MARK, _help(lab, "srm-lab") + _help(make_app(), "srm-precompute"))


def _help(app: Typer, name: str) -> str:
    command = get_command(app)
    text = get_docs_for_click(obj=command, ctx=Context(command), name=name, indent=1)
    return re.sub(r"(\*\*Options\*\*:\n\n(?=\* `--help`))?\* `--help`.*\n", "", text)


class Docstrings(Extension):
    """Render two habits of ours that Google's style lacks."""

    def on_instance(self, *, obj: Object, **_: Any) -> None:
        if obj.docstring:
            # An example with no heading, and one entry for several names.
            text = re.sub(r"\n\n(>>> (?:.+\n?)+)", r"\n\n```pycon\n\1\n```\n", obj.docstring.value)
            text = re.sub(r"(?m)^Example:$", "Examples:", text)
            obj.docstring.value = re.sub(
                r"(?m)(?<=^    )(\w+, )+\w+:", lambda names: names[0].replace(" ", "\xa0"), text
            )
