import html
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.widgets.headless.markup import sanitize_html


class ParsedPage(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_layout_and_pictures_are_kept():
    report = (
        '<h2>Scores</h2><ul><b>C:</b> 1 &amp; 2<br></ul><table><tbody><tr><td style="color:black;">1</td>'
        '<td colspan="2"></td></tr></tbody></table><img style="zoom: 0.5" src="data:image/png;base64,AA+/=">'
    )
    assert sanitize_html(report) == report


@pytest.mark.parametrize("name", ["V1<V2", "a<b and c", "<script>x</script>", "<!-- note", "a & b"])
def test_other_markup_is_shown_as_text(name):
    page = ParsedPage(sanitize_html(f"<p>{name}</p>"))
    assert (page.tags, page.text) == (["p"], name)


def test_nothing_is_loaded_or_run():
    assert sanitize_html('<img src="ecg.png"><b onclick="x"><a href="x">1</a></b>') == "<img><b><a>1</a></b>"


@given(
    st.lists(
        st.sampled_from(["<i>", "</i>", "&lt;", "<", ">", "&", "V1", " ", "<u x=1>", "<img src=a>"])
    ).map("".join)
)
def test_a_known_name_reads_as_typed_when_a_widget_did_not_escape_it(name):
    page = ParsedPage(sanitize_html(f"<p>{name}</p>", [name]))
    assert (page.tags, page.text) == (["p"], name)


def test_a_name_is_not_escaped_twice():
    name = "<i>V1</i> & V2"
    assert ParsedPage(sanitize_html(f"<p>{html.escape(name)}</p>", [name])).text == name
