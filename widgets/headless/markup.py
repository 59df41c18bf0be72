"""Sanitises a widget's report, since Orange's own widgets insert users' text without escaping it."""

import html
import re
from collections.abc import Iterable

import nh3

_ALLOWED_TAGS = nh3.ALLOWED_TAGS - {"area", "map"} | {"font", "nobr", "tfoot"}
_LAYOUT_ATTRIBUTES = (
    "align|alt|bgcolor|border|cellpadding|cellspacing|class|color|colspan|height|rowspan|style|valign|width"
)
_ALLOWED_TAG_PATTERN = rf"/?(?i:{'|'.join(_ALLOWED_TAGS)})(?:[\s/][^<>]*)?>"


def sanitize_html(report: str, user_texts: Iterable[str] = ()) -> str:
    """Keep tags that only lay out text or embed an image, and escape the others, which nh3 would drop.

    ``user_texts`` are escaped even where they look like an allowed tag or an entity.
    """
    markup_like_texts = [
        name
        for name in user_texts
        if re.search(f"<{_ALLOWED_TAG_PATTERN}", name) or html.unescape(name) != name
    ]
    pattern = "|".join(
        [*map(re.escape, sorted(markup_like_texts, key=len, reverse=True)), f"<(?!{_ALLOWED_TAG_PATTERN})"]
    )
    return nh3.clean(
        re.sub(pattern, lambda match: html.escape(match[0]), report),
        tags=_ALLOWED_TAGS,
        attributes={"*": set(_LAYOUT_ATTRIBUTES.split("|")), "img": {"src"}},
        link_rel=None,
        url_schemes={"data"},
        attribute_filter=lambda _, name, value: (
            None if name == "src" and value[:11] != "data:image/" else value
        ),
    )
