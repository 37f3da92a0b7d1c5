"""Builds the docs' tables from bench/results:  python bench/figures.py"""

import json
import re
from pathlib import Path

from blocks import extraction, learning, measuring, speed

ROOT = Path(__file__).resolve().parents[1]
_BLOCKS = vars(extraction) | vars(learning) | vars(measuring) | vars(speed)


def rebuilt(text):
    results = json.loads((ROOT / "bench/results/cpu.json").read_text())

    def section(match):
        block = _BLOCKS[match[1]]
        try:
            body = block(results)
        except KeyError:
            body = "Not measured."
        return f"<!-- figures: {match[1]} -->\n{body}\n<!-- end -->"

    return re.sub(r"<!-- figures: (\w+) -->.*?<!-- end -->", section, text, flags=re.DOTALL)


def pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def main():
    for page in pages():
        page.write_text(rebuilt(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
