"""The manual as a site: `make docs`.

The pages are plain Markdown, with no markup of Sphinx's own. What only the site needs takes the
place of a comment in a page, as that page is read.
"""

import html
import inspect
import re

from pygments.lexers.special import TextLexer
from typer import Context
from typer.main import get_command

import padma_gpu as pg
from padma_gpu.cli.commands import app as command_line

project = html_title = "padma-gpu"
release = pg.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4
smartquotes = False  # which would turn an option's two hyphens into a dash
default_role = "literal"  # docstrings put names between single backticks
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# scikit-learn adds these methods to every estimator, with links into its own manual.
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request"}
toc_object_entries = False  # each name has a heading already
html_theme = "furo"  # it uses the reader's own fonts, and loads nothing from other hosts
html_static_path, html_css_files = ["static"], ["manual.css"]
html_show_copyright = html_show_sphinx = html_copy_source = False


def contents(index: str) -> str:
    """The side bar: each section of the first page, with the pages that its table lists."""
    trees = []
    for section in index.split("\n## ")[1:]:
        if pages := re.findall(r"^\| \[.*?\]\(([\w/-]+)\.md\)", section, re.MULTILINE):
            caption = f":caption: {section.splitlines()[0]}"
            trees.append("\n".join(["```{toctree}", ":hidden:", caption, "", *pages, "```"]))
    return "\n\n".join(trees)


def commands(group, name: str = "padma") -> str:
    """A section for each command, from the definitions that `--help` prints."""
    sections = []
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            sections.append(commands(command, f"{name} {word}"))
            continue
        rows = [row(*option.get_help_record(Context(command))) for option in command.params]
        table = "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])
        sections.append(f"## {name} {word}\n\n{inspect.cleandoc(command.help)}\n\n{table}")
    return "\n\n".join(sections)


def row(usage: str, meaning: str) -> str:
    cells = f"`{usage}`", html.escape(meaning, quote=False)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def functions(module) -> list[str]:
    """The names of those that a module defines, or of those that it gathers if it defines none."""
    found = dict(inspect.getmembers(module, inspect.isfunction))
    own = [name for name, function in found.items() if function.__module__ == module.__name__]
    return [name for name in own or found if not name.startswith("_")]


def public_names() -> str:
    """A section for each public function, class and module, from its docstring."""
    sections = []
    for name in sorted(pg.__all__, key=str.lower):
        value, path = getattr(pg, name), f"padma_gpu.{name}"
        if inspect.ismodule(value):
            members = [f".. autofunction:: {path}.{member}" for member in functions(value)]
            entry = "\n\n".join([f".. automodule:: {path}", *members])
        elif inspect.isclass(value):
            entry = f".. autoclass:: {path}\n   :members:\n   :undoc-members:"
        elif callable(value):
            entry = f".. autofunction:: {path}"
        else:
            entry = f"``{value}``"
        sections.append(f"## pg.{name}\n\n```{{eval-rst}}\n{entry}\n```")
    return "\n\n".join(sections)


def fill_in(app, page: str, source: list[str]) -> None:
    makers = {
        "contents": lambda: contents(source[0]),
        "commands": lambda: commands(get_command(command_line)),
        "public names": public_names,
    }
    source[0] = re.sub(r"<!-- site: (.*?) -->", lambda mark: makers[mark[1]](), source[0])


def setup(app) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", fill_in)
