"""Saves a validation's document with its figures, which need Qt."""

from pathlib import Path

from orangewidget.io import PdfFormat, SvgFormat

from orangecontrib.ischemia.io.atomic_write import attribute_errors_to
from orangecontrib.ischemia.io.output_directory import OutputDirectory
from orangecontrib.ischemia.validation.document import Document
from orangecontrib.ischemia.validation.writing import publish_document

from ..plots.charts import ChartView


def publish_with_figures(document: Document, directory: OutputDirectory) -> Path:
    """Write the page, its tables, and each figure as SVG and PDF. Return the page's path."""
    view = ChartView()
    svg_names = {}
    with attribute_errors_to(directory.path):
        for name, chart in document.figures.items():
            scene = view.make_print_scene(chart)
            svg_path = directory.stage(f"{name}.svg")
            SvgFormat.write(str(svg_path), scene)
            PdfFormat.write(str(directory.stage(f"{name}.pdf")), scene)
            svg_names[name] = svg_path.name
    return publish_document(document, directory, svg_names)
