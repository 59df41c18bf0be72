"""Writes the report of a computed workflow: one page, with its tables and figures beside it."""

import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from Orange.data import Table
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from orangecontrib.ischemia.io.atomic_write import attribute_errors_to
from orangecontrib.ischemia.io.output_directory import REPORT_NAME, OutputDirectory

from .exports import extract_tables, make_file_stem, write_figure, write_tables
from .markup import sanitize_html
from .running import WidgetRun, find_missing_inputs, get_outputs

_REPORTED_PACKAGES = ("Orange3-Ischemia", "Orange3", "scikit-learn")
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass
class _Section:
    run: WidgetRun
    anchor: str
    report_html: str = ""
    tables: dict[str, Table] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)

    @property
    def subtitle(self) -> str:
        node = self.run.node
        parts = [node.description.name] if node.description.name != node.title else []
        if self.run.busy_seconds >= 1:
            parts.append(f"{self.run.busy_seconds:.0f} s")
        return ", ".join(parts)


def write_report(
    scheme: WidgetsScheme, runs: list[WidgetRun], directory: OutputDirectory, refusals: list[str]
) -> list[str]:
    """Stage report.html, tables/ and figures/. Return the failures, which are listed first on the page."""
    if not any(run.errors for run in runs):
        for run in runs:
            run.failures += find_missing_inputs(scheme, run.node)
    with attribute_errors_to(directory.path):
        sections = [_export_section(scheme, run, number, directory) for number, run in enumerate(runs, 1)]
    user_texts = _collect_user_texts(sections)
    for section in sections:
        section.report_html = sanitize_html(section.report_html, user_texts)
    failures = list(dict.fromkeys(refusals))
    failures += [f"{run.node.title}: {error}" for run in runs for error in run.errors]
    page = _TEMPLATES.get_template("report.html.jinja").render(
        scheme=scheme,
        timestamp=time.strftime("%Y-%m-%d at %H:%M"),
        software=[f"{name} {version(name)}" for name in _REPORTED_PACKAGES],
        failures=failures,
        sections=sections,
        staging_path=directory.staging_path,
    )
    with attribute_errors_to(directory.path / REPORT_NAME):
        (directory.staging_path / REPORT_NAME).write_text(page, encoding="utf-8")
    return failures


def _export_section(
    scheme: WidgetsScheme, run: WidgetRun, number: int, directory: OutputDirectory
) -> _Section:
    section = _Section(run, make_file_stem(f"{number:02}", run.node.title))
    widget = run.widget
    if widget is None:
        return section
    with run.catch_exceptions(propagate=OSError):
        section.tables = extract_tables(get_outputs(scheme, run.node))
        section.files = write_tables(
            section.tables, lambda suffix: directory.stage(f"tables/{section.anchor}{suffix}")
        )
    if hasattr(widget, "send_report"):  # Orange's own test for a widget that has a report.
        with run.catch_exceptions(propagate=OSError):
            # Orange would open its report window to get the colour of selected cells.
            widget._get_designated_report_view = lambda: widget
            widget.report_html = ""
            widget.send_report()
            section.report_html = widget.report_html
            if "<img" in section.report_html:
                section.files |= write_figure(
                    widget, lambda suffix: directory.stage(f"figures/{section.anchor}{suffix}")
                )
    return section


def _collect_user_texts(sections: list[_Section]) -> set[str]:
    """Return the names of tables, columns, values and learners, which a widget's report may hold."""
    texts = set()
    for section in sections:
        texts.add(str(getattr(section.run.widget, "learner_name", "")))
        for table in section.tables.values():
            texts.add(table.name)
            for variable in table.domain.variables + table.domain.metas:
                texts.add(variable.name)
                texts.update(variable.values if variable.is_discrete else ())
    return texts
