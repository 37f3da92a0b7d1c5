"""`report.html`: one file that loads nothing, and shows no face."""

from pathlib import Path
from typing import Any

from padma_gpu.files.atomic import write_bytes


def write_report(
    path: Path, study: str, metrics: dict[str, Any], inputs: list[dict[str, Any]], notes: list[str]
) -> None:
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(study=study, metrics=metrics, inputs=inputs, notes=notes)
    write_bytes(path, page.encode(errors="replace"))
