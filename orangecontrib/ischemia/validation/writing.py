"""Renders a document as HTML and plain text, and writes it to an output directory."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..io.atomic_write import attribute_errors_to
from ..io.columns import escape_formula
from ..io.output_directory import REPORT_NAME, OutputDirectory
from .document import Document
from .tables import TextTable

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def render_table_html(table: TextTable) -> str:
    """Render the table and its note, without its title."""
    return _TEMPLATES.get_template("table.html.jinja").render(table=table)


def render_paragraphs_html(paragraphs: Sequence[str]) -> str:
    return _TEMPLATES.get_template("paragraphs.html.jinja").render(paragraphs=paragraphs)


def render_table_text(table: TextTable) -> str:
    full_rows = [table.header, *(row for row in table.rows if len(row) > 1)]
    widths = [max(map(len, column)) for column in zip(*full_rows, strict=True)]
    lines = [
        row[0] if len(row) == 1 else "  " + "   ".join(map(str.ljust, row, widths)).rstrip()
        for row in (table.header, *table.rows)
    ]
    return "\n".join(filter(None, [table.title, *lines, table.note]))


def publish_document(
    document: Document, directory: OutputDirectory, image_files: Mapping[str, str] | None = None
) -> Path:
    """Stage the page and a CSV file of each data frame, publish ``directory``, and return the page's path.

    ``image_files`` maps the name of each figure that is already staged to the name of its SVG file.
    """
    with attribute_errors_to(directory.path):
        for name, frame in document.frames.items():
            text_columns = frame.select_dtypes(exclude="number")
            escaped = frame.assign(**{column: frame[column].map(escape_formula) for column in text_columns})
            escaped.to_csv(directory.stage(f"{name}.csv"), index=False, encoding="utf-8-sig")
        page = _TEMPLATES.get_template("report.html.jinja").render(
            document=document, image_files=image_files or {}
        )
        (directory.staging_path / REPORT_NAME).write_text(page, encoding="utf-8")
    directory.publish()
    return directory.path / REPORT_NAME
