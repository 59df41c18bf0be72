"""What is known about a record's patient: age, sex, site, and the extra columns of a label file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Variable

from ..errors import InputError
from ..io.columns import Column, format_number, pack_cells
from ..io.names import format_list, normalize_name, normalize_whitespace
from ..study.column_names import infer_role_from_name

AGE = "AGE"
SEX = "SEX"
SITE = "SITE"
SEXES = ("female", "male")

Demographics = dict[str, str]  # texts, by the name of the meta that each becomes

_NAME_PATTERNS = {
    AGE: r"(patient)?age(in)?(years?|yrs?|y)?|ageatecg|alter",
    SEX: r"(patient)?(sex|gender)|geschlecht",
    SITE: r"(study|recording)?(site|cent(er|re)|hospital|clinic|institution)(id|code|name)?",
}
_SEXES_BY_WORD = {
    **dict.fromkeys(("f", "w", "female", "woman", "weiblich"), "female"),
    **dict.fromkeys(("m", "male", "man", "männlich"), "male"),
}
_AGE_PATTERN = re.compile(r"(?P<bound>>=?|≥)?\s*(?P<years>\d+(?:[.,]\d+)?)\s*(\+|y\w*\.?)?", re.IGNORECASE)
_PERSONAL_COLUMN = re.compile(
    r"name|birth|born|dob|geb|date|addr|street|zip|post(al)?code|phone|mail|ssn|initials"
)
# A text column with more distinct values than this, or with longer ones, is free text.
_MAX_CATEGORY_COUNT = 30
_MAX_CATEGORY_LENGTH = 40
_MAX_AGE = 125
_PTBXL_HIDDEN_AGE = 300  # stands for any age over 89, which could identify a patient
_HIDDEN_AGE = 90.0


def match_demographic_name(name: str) -> str | None:
    """Return AGE, SEX or SITE if a column's name means one of them."""
    without_unit = re.sub(r"\(.*\)\s*$", "", name)
    letters = re.sub(r"\W", "", normalize_name(without_unit))
    return next((meta for meta, pattern in _NAME_PATTERNS.items() if re.fullmatch(pattern, letters)), None)


def parse_age(text: str) -> str:
    """Return the years in ``63``, ``63 y``, ``>89`` or DICOM's ``063Y``, as text; empty if there are none."""
    if not (match := _AGE_PATTERN.fullmatch(text.strip())):
        return ""
    years = float(match["years"].replace(",", "."))
    if match["bound"] == ">":
        years += 1
    if years == _PTBXL_HIDDEN_AGE:
        years = _HIDDEN_AGE
    return format_number(years) if years < _MAX_AGE else ""


def parse_sex(text: str) -> str:
    """Return ``female`` or ``male``; an empty string for any other text."""
    return _SEXES_BY_WORD.get(normalize_name(text), "")


def compute_age(birth_date: date, day: date) -> int:
    """Return the age on `day`, in whole years."""
    is_before_birthday = (day.month, day.day) < (birth_date.month, birth_date.day)
    return day.year - birth_date.year - is_before_birthday


def make_demographics(age: object, sex: object, site: str | None = None) -> Demographics:
    """Return those of a file header's fields that can be parsed."""
    texts = {AGE: parse_age(str(age)), SEX: parse_sex(str(sex)), SITE: normalize_whitespace(site or "")}
    return {name: text for name, text in texts.items() if text}


def parse_extra_columns(
    columns: Sequence[Column], sex_codes: Mapping[str, str], notes: list[str]
) -> dict[str, list[str]]:
    """Return the texts of a label file's extra columns, by the name of the meta that each becomes.

    Names, dates, identifiers and free text are left out. `sex_codes` translates numeric codes for the sexes,
    and `notes` receives a line for each column with an age or a sex that cannot be parsed.
    """
    texts_by_name: dict[str, list[str]] = {}
    for column in columns:
        name = match_demographic_name(column.name)
        if name is None:
            if texts := _parse_covariate(column):
                texts_by_name[column.name] = texts
        elif name not in texts_by_name and any(texts := column.get_texts()):
            texts_by_name[name] = texts if name == SITE else _parse_age_or_sex(column, name, sex_codes, notes)
    return texts_by_name


def make_demographic_metas(rows: Sequence[Demographics]) -> Iterator[tuple[Variable, np.ndarray]]:
    """Yield a variable and its values for each name in `rows`, starting with AGE, SEX and SITE."""
    names = dict.fromkeys(name for row in rows for name, text in row.items() if text)
    for name in dict.fromkeys([*(name for name in _NAME_PATTERNS if name in names), *names]):
        texts = [row.get(name, "") for row in rows]
        column = Column(name, range(len(rows)), pack_cells(texts))
        if name == SEX:
            codes = [SEXES.index(text) if text else np.nan for text in texts]
            yield DiscreteVariable(SEX, SEXES), np.array(codes)
        elif name != SITE and (numbers := _parse_numbers(column)) is not None:
            yield ContinuousVariable(name), numbers
        else:
            yield column.to_categorical()


def _parse_age_or_sex(column: Column, name: str, sex_codes: Mapping[str, str], notes: list[str]) -> list[str]:
    texts = column.get_texts()
    values = {
        text: parse_age(text) if name == AGE else parse_sex(sex_codes.get(text, text)) for text in set(texts)
    }
    if unparsed := sorted(text for text, value in values.items() if text and not value):
        advice = "Write the age in years." if name == AGE else "Write female and male."
        notes.append(f"{name} is missing where {column.name} is {format_list(unparsed, 3)}. {advice}")
    return [values[text] for text in texts]


def _parse_covariate(column: Column) -> list[str]:
    """Return the texts of a column of numbers or of a few categories; nothing for any other column."""
    if infer_role_from_name(column.name) or _PERSONAL_COLUMN.search(normalize_name(column.name)):
        return []
    texts = column.get_texts()
    filled = [text for text in texts if text]
    if not filled:
        return []
    if (numbers := _parse_numbers(column)) is not None:
        return [format_number(number) for number in numbers.tolist()]
    has_few_values = len(set(filled)) <= min(_MAX_CATEGORY_COUNT, len(filled) / 2)
    return texts if has_few_values and max(map(len, filled)) <= _MAX_CATEGORY_LENGTH else []


def _parse_numbers(column: Column) -> np.ndarray | None:
    try:
        return column.to_numbers()
    except InputError:
        return None
