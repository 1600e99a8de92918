"""How a Run and a Report show themselves."""

import base64
import re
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


def contents(svg):
    """The area that each kind of merged box covers, and the text."""
    parts, areas = list(ElementTree.fromstring(getattr(svg, "svg", svg))), Counter()
    for x in parts:
        for width, height in re.findall(r"h([\d.]+)v([\d.]+)h", x.get("d", "")):
            areas[x.get("class") or x.get("fill")[5:-1]] += float(width) * float(height)
    return areas, [x.text for x in parts if x.tag.endswith("text")]


def shown(result):
    """The SVG of each picture that a notebook shows."""
    found = re.findall(r'base64,([^"]+)', result._repr_html_())
    return [base64.b64decode(x).decode() for x in found]


def said(result):
    (svg,) = shown(result)
    return contents(svg)[1]


def after(texts, first, count):
    return texts[texts.index(first) :][:count]


def test_twelve_elements_are_all_drawn():
    run = launch(kernel(f"{INDEX} if (i > 1) c[i == 2 ? 3 : i] = 1;"), 12, 4, 4)
    areas, texts = contents(run.draw())
    assert [round(areas[x] / areas["idle"]) for x in ("even", "empty", "wrong")] == [8, 3, 4]
    assert {"8 written once", "3 never written", "1 by several threads", "c[12] to c[15]"} <= set(
        texts
    )


def test_one_element_in_a_million_shows():
    run = launch(kernel(f"{INDEX} if (i < n && i != 777777) c[i] = 1;"), 10**6, 977, 1024)
    diagram = run.draw()
    assert contents(diagram)[0]["empty"] > 40
    assert len(diagram.svg) < 10_000


@pytest.mark.parametrize(("by", "owners"), [("block", 2), ("warp", 4)])
def test_by_block_or_warp(by, owners):
    areas, texts = contents(launch(guarded_add(), 128, 2, 64).draw("c", by=by))
    assert areas == {f"owner{i}": areas.total() / owners for i in range(owners)}
    assert texts.count("1") == 128 // owners


@pytest.mark.parametrize(
    "shape", [(), 0, 1, (0, 3), (1, 70), (70, 1), (5000, 2), (2, 5000), (3, 4, 5), 1025]
)
def test_any_shape_is_drawn(shape):
    a, b, c = (np.ones(shape, "f4") for _ in "abc")
    run = guarded_add()[40, 256](a, b, c, c.size)
    assert f"{c.size:,} written once" in contents(run.draw())[1]
    assert len(run.draw(by="warp").svg) < 60_000


def test_wrong_arguments():
    with pytest.raises(ValueError, match='"sector" or "bank"'):
        launch(guarded_add(), 4, 1, 4).draw(by="colour")
    with pytest.raises(ValueError, match="no array"):
        gpuadd.Kernel("__global__ void f() {}")[1, 1]().draw()
    with pytest.raises(ValueError, match="only these there: a, b, c"):
        launch(guarded_add(), 4, 1, 4).draw("d", by="sector")
    with pytest.raises(ValueError, match=r"shared memory\. Warps use none"):
        launch(guarded_add(), 4, 1, 4).draw("c", by="bank")


def check(body, size=3, **keywords):
    add = kernel(f"{INDEX} {body}")
    return gpuadd.check(
        lambda a, b, c: add[(size + 63) // 64, 64](a, b, c, size), shapes=[size], **keywords
    )


class TestValues:
    def test_a_few_are_shown_beside_the_right_ones(self):
        inputs = lambda rng, shape: [np.float32([1, 2, 3]), np.float32([10, 20, 30])]  # noqa: E731
        texts = said(check("if (i < 2) c[i] = a[0] + b[i];", inputs=inputs))
        assert after(texts, "✓ c[0]", 9) == [
            *("✓ c[0]", "11.0", "11.0"),
            *("✗ c[1]", "21.0", "22.0"),
            *("✗ c[2]", "not written", "33.0"),
        ]

    def test_many_are_a_map_with_the_first_wrong_ones(self):
        report = check("if (i < 300) c[i] = a[i % 10 == 9 ? 0 : i] + b[i];", 320)
        areas, texts = contents(*shown(report))
        cell = areas["wrong"] / 30
        assert (areas["even"] / cell, areas["empty"] / cell) == (270, 20)
        assert {"270 right", "30 wrong", "20 written by no kernel"} <= set(texts)
        assert [x for x in texts if "✗" in x][:2] == ["✗ c[9]", "✗ c[19]"]
        assert "300 written once" in report.draw().svg == report.draw("c").svg

    def test_a_changed_input(self):
        texts = said(check("if (i < n) c[i] = a[i] + b[i]; if (i == 1) ((float *)b)[i] = 7;"))
        assert {"2 unchanged", "1 changed"} <= set(texts)
        assert after(texts, "✗ b[1]", 2)[1] == "7.0"


def tiled(width, barrier="__syncthreads();"):
    add = kernel(f"""__shared__ float tile[32][{width}];
        int x = threadIdx.x, y = threadIdx.y;
        tile[y][x] = a[32 * y + x];
        {barrier}
        c[32 * y + x] = tile[x][y];""")
    return launch(add, 1024, 1, (32, 32))


class TestRequests:
    def test_the_worst_request_is_drawn_and_not_the_first(self):
        add = kernel(f"{INDEX} c[i] = a[i / 32 == 5 ? 1 + 4 * (i % 32) : i];")
        run = launch(add, 256, 4, 64)
        areas, texts = contents(run.draw("a", by="sector"))
        assert texts[0].endswith("16 sectors of 32 bytes")
        assert texts[1].startswith(f"line {run.memory[0].line}: ")
        assert texts[2] == "This is warp 1, whose lane 0 is thread 32 of block 2."
        assert {"128 bytes used (25%)", "384 moved but wasted", "a[120] to a[127]"} <= set(texts)
        assert areas["even edged"] / areas["wasted"] == 1 / 4
        assert run.draw(by="sector") == run.draw(0, by="sector") == run.draw("a", by="sector")

    def test_a_coalesced_kernel_shows_a_whole_warp(self):
        a, b, c = np.ones((3, 1001), "f4")
        texts = contents(guarded_add()[4, 256](a, b, c, 1001).draw(c, by="sector"))[1]
        assert {"128 bytes used (100%)", "0 moved but wasted"} <= set(texts)

    @pytest.mark.parametrize("strict", [False, True])
    def test_a_report_shows_what_is_uncoalesced(self, strict):
        report = check(
            "if (i < n) { i = i % 32 * 8 + i / 32; c[i] = a[i] + b[i]; }", 256, strict=strict
        )
        assert shown(report) == [report.draw("c", by="sector").svg]

    @pytest.mark.parametrize(("width", "turns"), [(32, ["32"]), (33, ["1"] * 32), (34, ["2"] * 16)])
    def test_a_column_of_a_tile_falls_on_the_banks(self, width, turns):
        run = tiled(width)
        diagram = run.draw("tile", by="bank")
        texts = contents(diagram)[1]
        assert texts[0].startswith("A warp's read of tile")
        assert [x for x in texts[texts.index("turns") :] if x.isdigit()] == turns
        assert shown(run) == [(run.draw() if width == 33 else diagram).svg]

    @pytest.mark.parametrize(
        ("type", "step", "ways"), [("char", 1, 1), ("double", 1, 1), ("double", 4, 4)]
    )
    def test_the_turns_are_the_simulators_for_any_size(self, type, step, ways):
        add = kernel(f"{INDEX} volatile __shared__ {type} s[128]; s[{step} * i] = i;")
        texts = contents(launch(add, 1, 1, 32).draw(by="bank"))[1]
        assert texts[0].endswith(f"{ways}-way bank conflict" if ways > 1 else "no bank conflict")
        assert max(int(x) for x in texts[texts.index("turns") :] if x.isdigit()) == ways


class TestThreads:
    def test_a_race_has_both_threads_and_their_lines(self):
        texts = said(tiled(33, barrier=""))
        assert texts[0] == "Two threads race for tile[1][0], in shared memory"
        writer = after(texts, "thread (0, 1) of block (0, 0)", 4)
        assert (writer[1], writer[3]) == ("warp 1, lane 0", "writes")
        assert writer[2].endswith("tile[y][x] = a[32 * y + x];")
        reader = after(texts, "reads", 4)
        assert reader[1] == "thread (1, 0) of block (0, 0)"
        assert reader[3].endswith("= tile[x][y];")

    def test_a_wrong_index_also_shows_which_elements_have_two_writers(self):
        run = launch(kernel("c[threadIdx.x] = a[blockIdx.x];"), 64, 2, 32)
        race, writes = shown(run)
        assert contents(race)[1].count("writes") == 2
        assert writes == run.draw().svg

    def test_a_read_out_of_bounds(self):
        texts = said(launch(kernel(f"{INDEX} c[i] = a[i + 2];"), 64, 1, 64))
        assert {"thread 62 of block 0", "2 that this line reads outside it"} <= set(texts)
        assert after(texts, "a[63]", 3) == ["a[63]", "a[64]", "a[65]"]


@pytest.mark.parametrize(
    ("statement", "labels"),
    [
        ("p[i].z = 1; p[i].y = 1;", ["p[6]"]),
        ("c[i] = p[i].y + p[i].z;", ["p[0]", "p[1]", "p[4]", "p[5]", "p[6]"]),
        ("p[1].z = i;", ["p[0]", "p[1]", "p[2]", "p[3]"]),
    ],
)
def test_an_array_of_structs_is_labelled_by_whole_structs(statement, labels):
    source = "struct P { float x; double y; char z; }; __global__ void k(P *p, double *c)"
    k = gpuadd.Kernel(f"{source} {{ {INDEX} {statement} }}")
    record = np.dtype([("x", "f4"), ("y", "f8"), ("z", "i1")], align=True)
    run = k[1, 8](np.zeros(6, record), np.zeros(8))
    assert re.findall(r"(?m)^(?:such as )?(p\[.*])$", "\n".join(said(run))) == labels


def test_what_no_picture_explains_has_none():
    refused = gpuadd.check(lambda a, b, c: guarded_add()[1, 2000](a, b, c, a.size))
    divides = launch(kernel("c[0] = 1 / (n - 1);"), 1, 1, 1)
    assert [(x.ok, shown(x)) for x in (refused, divides)] == [(False, [])] * 2


def test_a_verdict_and_advice_are_told_apart_without_colour():
    advised, failed = (re.sub(r"#\w{6}", "", x._repr_html_()) for x in (tiled(32), tiled(32, "")))
    assert re.search("1px solid.*<b>✓ .*dashed ..<b>bank-conflict", advised)
    assert re.search("4px solid.*<b>✗ .*solid ..<b>race", failed)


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
    for result in run, report:
        page = Page(result._repr_html_())
        assert page.tags == {"div", "b", "pre", "img"}
        assert page.text.count(markup) == repr(result).count(markup) >= 4
    assert "f<float><<<1, 1>>>" in Page(run.thread(0, 0)._repr_html_()).text
    assert "f<float><<<1, 1>>>" in contents(run.draw())[1][0]


def test_the_manuals_picture_is_current():
    run = launch(kernel(f"{INDEX} c[i] = a[i] + b[i];"), 1000, 4, 256)
    assert (ROOT / "docs" / "overrun.svg").read_text() == run.draw().svg
