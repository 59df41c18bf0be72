"""The rows above the samples of a CSV file: titles, keys with values, column names and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from ...anatomy.leads import parse_voltage_unit
from ...io.names import normalize_whitespace
from ...io.readers import Row

SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}

# Lines such as "Sample Rate,512 hertz", which smartwatches write in the language of the phone.
_KEYS = {
    "rate": r"sampl(e|ing)[ _]?(rate|freq(uency)?)|fs|(abtast|mess)rate|fréquence d.échantillonnage",
    "unit": r"units?|einheit|unité",
    "lead": r"lead|ableitung|dérivation",
    "patient_id": r"name|nom|patient[ _]?id",
}
_PROPERTY_PATTERNS = {
    name: re.compile(
        rf"\W*(?:{key})\s*(?:[(\[]hz[)\]])?\s*[:=,;\t][\s,;]*(?P<value>.*?)[\s,;]*", re.IGNORECASE
    )
    for name, key in _KEYS.items()
}
_RATE_VALUE = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:hz|hertz)?", re.IGNORECASE)
_NAME_WITH_UNIT = re.compile(r"(.+?)(?:\s*[(\[](.+)[)\]]|[ _/]+(\w+))")


@dataclass
class FileProperties:
    """What the key-value lines of a header say about all channels."""

    rate: float | None = None
    unit: str = ""
    lead: str = ""
    patient_id: str = ""
    last_row_number: int = 0  # of those lines; column names can only follow them


def parse_properties(rows: Sequence[Row], separator: str) -> FileProperties:
    """Parse the key-value lines among the rows above the samples."""
    properties = FileProperties()
    for row_number, cells in rows:
        line = separator.join(cells)
        values = {
            name: match["value"]
            for name, pattern in _PROPERTY_PATTERNS.items()
            if (match := pattern.fullmatch(line))
        }
        if rate := _RATE_VALUE.fullmatch(values.get("rate", "")):
            properties.rate = float(rate[1].replace(",", "."))
        elif parse_voltage_unit(values.get("unit", "")):
            properties.unit = values["unit"]
        elif re.fullmatch(r"[\w ]+", values.get("lead", "")):
            properties.lead = values["lead"].split()[-1]  # "Lead I" in any language
        elif "patient_id" in values and row_number < rows[-1][0]:  # the last row has the column names
            properties.patient_id = values["patient_id"]
        else:
            continue
        properties.last_row_number = row_number
    return properties


def parse_column_names(rows: Sequence[Row], column_count: int) -> tuple[list[str], list[str]]:
    """Return the columns' names and units, from ``II (mV)``, ``II_uV``, or a row of each.

    Rows with too few or too many cells are titles.
    """
    candidates = [
        [
            normalize_whitespace(normalize("NFKC", cell)).strip("'#").strip()
            for cell in [*cells, ""][:column_count]
        ]
        for _, cells in rows
        if len(cells) >= column_count - 1 and (column_count > 1 or not any(cells[1:]))
    ]
    candidates = [cells for cells in candidates if 2 * sum(map(bool, cells)) >= column_count]

    units = [""] * column_count
    last_row = [cell.strip("()[]") for cell in candidates[-1]] if candidates else []
    voltage_count = sum(bool(parse_voltage_unit(cell)) for cell in last_row)
    if 2 * voltage_count >= column_count:  # a single V may be a lead's name
        units = last_row
        candidates.pop()

    names = candidates[-1] if candidates else [""] * column_count
    for index, name in enumerate(names):
        if match := _NAME_WITH_UNIT.fullmatch(name):
            unit = match[2] or match[3]
            if parse_voltage_unit(unit) or unit in SECONDS_PER_UNIT or unit == "mmHg":
                names[index] = match[1]
                units[index] = unit
    return names, units
