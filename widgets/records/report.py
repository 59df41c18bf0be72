"""The text of ECG Records' report."""

from collections.abc import Collection, Iterator
from html import escape
from pathlib import Path

from orangecontrib.ischemia.ecg.assembly import ExtractionResult
from orangecontrib.ischemia.io.names import format_list
from orangecontrib.ischemia.study.provenance import get_provenance

_MAX_LISTED_RECORDS = 100

type Items = list[tuple[str, str]]  # captions and values, as HTML


def make_summary_items(
    extraction: ExtractionResult, source: Path, label_path: Path | None, classes: Collection[str]
) -> Items:
    provenance = get_provenance(extraction.table)
    rows = f"{len(extraction.table):,}"
    items = [
        ("Source", source.name),
        ("Label file", label_path.name if label_path else "none"),
        ("Classes kept", ", ".join(classes) or "all"),
        ("Records read", f"{provenance.input_count:,}"),
        *((f"Left out, {reason}", f"{count:,}") for reason, count in provenance.exclusions),
        ("Rows", f"{rows}, as changes from the baseline" if extraction.is_baseline_subtracted else rows),
        ("Leads", format_list(extraction.leads, 15)),
        ("Patients", " ".join(provenance.patient_id_sources) or "No IDs; each record counts as a patient."),
        ("Notes", " ".join(extraction.notes)),
    ]
    return [(caption, escape(text)) for caption, text in items if text]


def iterate_record_sections(
    extraction: ExtractionResult, excluded_records: Collection[str]
) -> Iterator[tuple[str, Items]]:
    """Yield a title, and records with their reasons, for each kind of problem that occurs."""
    sections = {
        "Left out": extraction.errors | dict.fromkeys(excluded_records, "Unticked."),
        "Suspected reversal, not learnt from": extraction.undecided_reversals,
        "Doubtful": extraction.quality_warnings,
    }
    for title, reasons in sections.items():
        items = [(escape(record), escape(reason)) for record, reason in reasons.items()]
        if len(items) > _MAX_LISTED_RECORDS:
            yield f"{title} (the first {_MAX_LISTED_RECORDS})", items[:_MAX_LISTED_RECORDS]
        elif items:
            yield title, items
