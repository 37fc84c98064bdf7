"""report.html: one offline file. Users' text is escaped by Jinja, or set as text by the script."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rehear.report.passes import LABELS


def render_report(**contents: Any) -> str:
    loader = PackageLoader("rehear.report", "templates")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template("report.html").render(labels=LABELS, **contents)
