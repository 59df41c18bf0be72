"""The text of a WFDB header: the files that it names, and what its comments say about the patient.

This needs no WFDB library, and is quick enough to index tens of thousands of records.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from .demographics import Demographics, make_demographics


@dataclass(frozen=True)
class HeaderText:
    lines: list[str]  # the record line, followed by those of its signals or segments
    comments: list[str]

    @property
    def is_multi_segment(self) -> bool:
        return bool(self.lines) and "/" in self.lines[0].split()[0]

    @property
    def part_names(self) -> list[str]:
        """The names of the record's signal files, or of its segments."""
        return list(dict.fromkeys(line.split(maxsplit=1)[0] for line in self.lines[1:]))

    @property
    def fields(self) -> dict[str, str]:
        """The ``# name: value`` comments, by lower-case name. One line may hold several ``<name>: value``."""
        text = re.sub(r"<(\w+)>| (sex)(?=:)", r"\n\1\2", "\n".join(self.comments), flags=re.IGNORECASE)
        pairs = (line.partition(":") for line in text.splitlines())
        return {name.strip().casefold(): value.strip() for name, colon, value in pairs if colon}

    @property
    def demographics(self) -> Demographics:
        fields = self.fields
        return make_demographics(fields.get("age"), fields.get("sex"), fields.get("site"))


def read_header(path: str | Path) -> HeaderText:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = [line for line in map(str.strip, file.read().splitlines()) if line]
    return HeaderText(
        lines=[line for line in lines if line[0] != "#"],
        comments=[line[1:] for line in lines if line[0] == "#"],
    )
