"""Parses ISCHEMIA and ZONE from the ways in which people write them."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from ..anatomy.regions import parse_region
from ..anatomy.segments import parse_segment
from ..io.columns import Column, normalize_number, quote_cell
from ..io.names import normalize_whitespace
from .negative_class import is_negative_name

# Besides the names that ``is_negative_name`` knows.
_FALSE_TEXTS = {"n", "f", "nein", "non", "falsch", "faux", "falso"}
_TRUE_TEXTS = {
    *("1", "yes", "y", "true", "t", "positive", "pos", "present"),
    *("ja", "oui", "wahr", "vrai", "verdadero"),
}
_BLANK_CELLS = {"", "-", "--", "\u2013", "\u2014"}
_UNKNOWN_TEXTS = {"unknown", "missing", "unclear"}


def parse_labels(
    ischemia_column: Column | None,
    zone_column: Column | None,
    row_count: int,
    blank_is_healthy: bool,
    custom_zones: Sequence[str] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's ischemia (0, 1 or NaN) and zone (from 1, or NaN).

    Parameters
    ----------
    ischemia_column, zone_column : Column or None
    row_count : int
    blank_is_healthy : bool
        Whether a blank zone means healthy, where there is no ischemia column.
    custom_zones : sequence of str
        The zones, from ``find_custom_zones``. Without any, a zone is the number of an AHA segment.
    """
    ischemia = np.full(row_count, np.nan)
    if ischemia_column:
        problem = "is not 0 or 1, no or yes, FALSE or TRUE. Correct it, or empty the cell."
        ischemia = _parse_column(ischemia_column, _parse_ischemia, problem)
    if not zone_column:
        return ischemia, np.full(row_count, np.nan)

    zones = _parse_zone_column(zone_column, custom_zones)  # 0 for healthy
    if ischemia_column:
        if (conflicts := np.flatnonzero((ischemia == 0) & (zones > 0))).size:
            raise zone_column.make_error(
                conflicts[0],
                f"zone {zones[conflicts[0]]:.0f} is on a row that {ischemia_column.name} calls healthy. "
                "Correct one of the two.",
            )
    # A file that has a word for healthy does not mean healthy by a blank.
    elif blank_is_healthy and (zones > 0).any() and not (zones == 0).any():
        zones[[normalize_whitespace(cell) in _BLANK_CELLS for cell in zone_column.get_cells()]] = 0
    return np.where(np.isnan(ischemia), np.sign(zones), ischemia), np.where(zones > 0, zones, np.nan)


def find_custom_zones(column: Column | None, strict: bool) -> list[str]:
    """Return the classes but the healthy one if they name arteries, walls or sets of segments, or else none.

    With ``strict``, all classes must be locations, so that a typing error among zones is still an error.
    """
    values = column.to_categorical()[0].values if column else ()
    zones = [
        value
        for value in values
        if not is_negative_name(value) and _normalize_label(value) not in _UNKNOWN_TEXTS
    ]
    is_region = [bool(parse_region(zone)) for zone in zones if _parse_zone(_normalize_label(zone)) is None]
    # Among bare numbers, 7,5 is more likely a typing error than two segments.
    are_numbers = all(re.fullmatch(r"[\d.,-]+", zone) for zone in zones)
    return zones if any(is_region) and not are_numbers and (all(is_region) or not strict) else []


def has_aha_segments(column: Column) -> bool:
    """Return whether most of the column's values are AHA segments, and not another table's kind of zone."""
    is_segment = [_parse_zone(_normalize_label(text)) is not None for text in set(column.get_texts()) if text]
    return 2 * sum(is_segment) > len(is_segment) or not is_segment


def is_study_diagnosis(column: Column) -> bool:
    """Return whether all values name a segment or healthy. Bare numbers could be any code."""
    texts = {_normalize_label(text) for text in column.get_texts() if text}
    return all(not text.isdigit() and _parse_zone(text) is not None for text in texts)


def _normalize_label(text: str) -> str:
    text = normalize_number(normalize("NFKC", text).casefold().lstrip("'"))
    return re.sub(r"\.$|(?<=\d)[.,]000$", "", text)


def _parse_ischemia(text: str) -> float | None:
    if match := re.fullmatch(r"(?P<negation>no[nt]?[ _-]?)?ischa?emi[ac]", text):
        return 0 if match["negation"] else 1
    if text in _TRUE_TEXTS:
        return 1
    if text in _FALSE_TEXTS or is_negative_name(text):
        return 0
    return np.nan if text in _UNKNOWN_TEXTS else None


def _parse_zone(text: str) -> float | None:
    """Return the segment's number, 0 for healthy, NaN for unknown, and None for any other text."""
    if text in _UNKNOWN_TEXTS:
        return np.nan
    text = re.sub(r"^(aha|zone|segment|seg|[zs](?=\d)|[ _#.:])+", "", text)
    text = re.sub(r"^0+(?=\d)", "", text)
    if is_negative_name(text):
        return 0
    text = re.sub(r"[():,]|\.(?!\d)", " ", text)
    text = re.sub(r"(antero|infero)[ -]", r"\1", text)
    segment = parse_segment(re.sub(r"\bmid(?=[ai])", "mid ", text))
    return segment.number if segment else None


def _parse_zone_column(column: Column, custom_zones: Sequence[str]) -> np.ndarray:
    if not custom_zones:
        problem = "is not a zone. Zones are 1 to 17 or their names; blank or 0 is healthy."
        return _parse_column(column, _parse_zone, problem)
    variable, codes = column.to_categorical()
    numbers = [
        custom_zones.index(value) + 1 if value in custom_zones else _parse_zone(_normalize_label(value))
        for value in variable.values
    ]
    return np.array([*numbers, np.nan], dtype=float)[np.nan_to_num(codes, nan=-1).astype(int)]


def _parse_column(column: Column, parse: Callable[[str], float | None], problem: str) -> np.ndarray:
    """Parse each cell, and report ``problem`` for the first one for which ``parse`` returns None."""
    texts = column.get_texts()
    values = {text: parse(_normalize_label(text)) if text else np.nan for text in dict.fromkeys(texts)}
    for text, value in values.items():
        if value is None:
            raise column.make_error(texts.index(text), f"{quote_cell(text)} {problem}")
    return np.array([values[text] for text in texts], dtype=float)
