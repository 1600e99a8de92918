"""How a Run and a Report show themselves."""

from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from learner import INDEX, guarded_add, kernel, needs_nvrtc
from support import ROOT

import gpuadd

pytestmark = needs_nvrtc


def launch(add, shape, grid, block):
    a, b, c = np.ones((3, *np.broadcast_shapes(shape)), "f4")
    return add[grid, block](a, b, c, c.size)


def contents(diagram):
    """The count of each sort of box, legend included, and the text."""
    parts = list(ElementTree.fromstring(diagram.svg))
    boxes = Counter(x.get("class", "idle") for x in parts if x.tag.endswith("rect"))
    return boxes, [x.text for x in parts if x.tag.endswith("text")]


def test_twelve_elements_are_all_drawn():
    run = launch(kernel(f"{INDEX} if (i > 1) c[i == 2 ? 3 : i] = 1;"), 12, 4, 4)
    boxes, texts = contents(run.draw())
    assert [boxes[x] - 1 for x in ("even", "never", "idle", "outside")] == [8, 3, 1, 4]
    assert {"8 written once", "3 never written", "1 by several threads", "c[12] to c[15]"} <= set(
        texts
    )


def test_one_element_in_a_million_shows():
    run = launch(kernel(f"{INDEX} if (i < n && i != 777777) c[i] = 1;"), 10**6, 977, 1024)
    diagram = run.draw()
    assert contents(diagram)[0]["never"] == 2
    assert len(diagram.svg) < 100_000


@pytest.mark.parametrize(("by", "owners"), [("block", 2), ("warp", 4)])
def test_by_block_or_warp(by, owners):
    boxes, texts = contents(launch(guarded_add(), 128, 2, 64).draw("c", by=by))
    assert [boxes[f"owner{i}"] for i in range(owners)] == [128 // owners] * owners
    assert texts.count("1") == 128 // owners


@pytest.mark.parametrize(
    "shape", [(), 0, 1, (0, 3), (1, 70), (70, 1), (5000, 2), (2, 5000), (3, 4, 5), 1025]
)
def test_any_shape_is_drawn(shape):
    a, b, c = (np.ones(shape, "f4") for _ in "abc")
    run = guarded_add()[40, 256](a, b, c, c.size)
    assert f"{c.size:,} written once" in contents(run.draw())[1]
    assert len(run.draw(by="warp").svg) < 300_000


def test_wrong_arguments():
    with pytest.raises(ValueError, match='"block" or "warp"'):
        launch(guarded_add(), 4, 1, 4).draw(by="colour")
    with pytest.raises(ValueError, match="no array"):
        gpuadd.Kernel("__global__ void f() {}")[1, 1]().draw()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_source_and_output_stay_text():
    markup = "</pre><script>alert(1)</script>&amp;"
    source = f"""template <class T> __global__ void f(T *c) {{
        printf("{markup}"); c[9] = 1; assert(!"{markup}"); // {markup}
    }}"""
    hostile = gpuadd.Kernel(source, "f<float>")
    run = hostile[1, 1](np.zeros(1, "f4"))
    report = gpuadd.check(lambda a, b, c: hostile[1, 1](c))
    for shown in run, report:
        page = Page(shown._repr_html_())
        assert page.tags == {"div", "b", "pre", "img"}
        assert page.text.count(markup) == repr(shown).count(markup) >= 4
    assert "f<float><<<1, 1>>>" in Page(run.thread(0, 0)._repr_html_()).text
    assert "f<float><<<1, 1>>>" in contents(run.draw())[1][0]


def test_the_manuals_picture_is_current():
    run = launch(kernel(f"{INDEX} c[i] = a[i] + b[i];"), 1000, 4, 256)
    assert (ROOT / "docs" / "overrun.svg").read_text() == run.draw().svg
