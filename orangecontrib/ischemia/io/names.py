"""Normalises names for comparison, and formats lists of them for messages."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache


def normalize_whitespace(text: str) -> str:
    """Return the text without leading, trailing, repeated or invisible spaces."""
    visible = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(visible.split())


@lru_cache(maxsize=10_000)  # lead names are normalised again for each of thousands of records
def normalize_name(name: str) -> str:
    """Return a key that is equal for the spellings of one name.

    R turns ``Node 471`` into ``Node.471``, and a database into ``node_471``.
    """
    folded = unicodedata.normalize("NFKC", normalize_whitespace(name)).casefold()
    spaced = re.sub(r"[\s_.]+", " ", folded)
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)  # a space between digits stays: 1_12 is not 11_2


def format_list(names: list[str], max_count: int = 6) -> str:
    """Join the first ``max_count`` names, and count the rest."""
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + remainder


def format_row_numbers(numbers: Sequence[int]) -> str:
    noun = "rows" if len(numbers) > 1 else "row"
    return f"{noun} {format_list([str(number) for number in numbers])}"


def number_duplicate_names(names: list[str]) -> list[str]:
    """Append (1), (2) and so on to each name that occurs more than once."""
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]
