"""What the diagrams and plots hold."""

import dataclasses
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support import ROOT, SAVED, not_on_standin, on_gpu, run_python

import gpuadd

pytestmark = not_on_standin

MARKUP = '<script>alert("$\\x$") & </script>'


def texts(diagram):
    return [node.text for node in ElementTree.fromstring(diagram.svg).findall(".//{*}text")]


def idle_cells(diagram):
    return diagram.svg.count('fill="url(#idle)"')


def test_twelve_threads_are_all_drawn():
    diagram = gpuadd.plan(12, block=4, device="T4").draw(6)
    assert "i = blockIdx.x * blockDim.x + threadIdx.x = 1 * 4 + 2 = 6" in texts(diagram)
    assert idle_cells(diagram) == 1  # the legend's


def test_idle_threads_are_marked():
    diagram = gpuadd.plan(10**6, block=1024, device="T4").draw()
    assert idle_cells(diagram) == 1 + 1 + 448  # the legend, the grid's last block, and its threads


@pytest.mark.parametrize("block", [(1, 256), (256, 1), (128, 2), (16, 16), (1, 1024)])
def test_a_block_is_drawn_in_its_own_shape(block):
    diagram = gpuadd.plan((2048, 2048), block=block, device="T4").draw()
    nodes = list(ElementTree.fromstring(diagram.svg))
    headings = [i for i, node in enumerate(nodes) if node.get("class") == "heading"]
    cells = [x for x in nodes[headings[2] : headings[3]] if x.get("class") in ("even", "odd")]
    assert tuple(len({cell.get(axis) for cell in cells}) for axis in "xy") == block
    assert all(float(cell.get(side)) > 0 for cell in cells for side in ("width", "height"))


def test_rows_and_columns_are_told_from_x_and_y():
    said = texts(gpuadd.plan((20, 50), block=(16, 8), device="T4").draw((3, 17)))
    assert said[0].startswith("Plan for 20 rows of 50 float32")
    assert "The grid: 4 \N{MULTIPLICATION SIGN} 3 blocks (x by y)" in said
    assert "Element 167 (row 3, column 17)" in said
    assert "It is added by thread (x = 1, y = 3) of block (x = 1, y = 0)." in said


@pytest.mark.parametrize(
    ("shape", "launch"),
    [
        ((), {}),
        (10**9 + 7, {}),
        (10**12, {"block": 1}),
        ((1001, 1003), {}),
        ((10**7, 3), {"block": (1, 64)}),
        ((9, 17, 33), {"block": (8, 8, 4), "per_thread": 3}),
    ],
)
def test_a_diagram_stays_small_and_its_sums_are_right(shape, launch):
    diagram = gpuadd.plan(shape, device="T4", **launch).draw()
    assert int(ElementTree.fromstring(diagram.svg).get("height")) < 750
    equations = re.findall(r" = ([\d,()*+ -]+) = ([\d,]+)", " ".join(texts(diagram)))
    assert equations
    for numbers, value in equations:
        assert eval(numbers.replace(",", "")) == int(value.replace(",", ""))


def test_the_special_kernels_are_drawn_too(gpu):
    a = on_gpu(np.ones((67, 67), "f"))
    for b in (a.T, a[:, ::-1]):
        diagram = gpuadd.explain(a, b).draw((3, 5))
        assert "Element 206 (row 3, column 5) It is added by" in " ".join(texts(diagram))


@pytest.mark.parametrize("name", ["x.png", "x.JPG", "x.svg.pdf", "x.svgz"])
def test_no_file_gets_the_name_of_a_format_that_it_is_not_in(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(ValueError, match=rf"SVG, not {path.suffix[1:].upper()}\. End the name in"):
        gpuadd.plan(9, device="T4").draw().save(path)
    for kind, saved in SAVED.items():
        with pytest.raises(ValueError, match=r"saved as data.*plot\(\)\.savefig"):
            kind.load(saved).save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["x.svg", "x.SVG", "x", "x.png.xml"])
def test_any_other_name_gets_the_svg(tmp_path, name):
    diagram = gpuadd.plan(9, device="T4").draw()
    diagram.save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == diagram.svg.encode()


def test_names_are_escaped():
    pytest.importorskip("matplotlib")
    plan = gpuadd.plan(12, device="T4")
    for result in (plan, *(kind.load(path) for kind, path in SAVED.items())):
        named = dataclasses.replace(result, device=dataclasses.replace(result.device, name=MARKUP))
        html = named._repr_html_()
        assert "<script" not in html
        assert "&lt;script&gt;" in html
        assert "<img" in html
        if result is plan:
            assert MARKUP in texts(named.draw())[0]


@pytest.fixture
def plot():
    pyplot = pytest.importorskip("matplotlib.pyplot")

    def draw(result):
        figure = result.plot()
        figure.savefig(io.BytesIO())
        return figure.axes[0]

    yield draw
    pyplot.close("all")


def test_a_trace_has_a_row_for_each_block(plot):
    trace = gpuadd.Trace.load(SAVED[gpuadd.Trace])
    bars = [path.get_extents() for path in plot(trace).collections[0].get_paths()]
    drawn = [(round(bar.y0), round(bar.y1), round(1000 * bar.x1)) for bar in bars]
    assert drawn == [(i, i, end) for i, end in enumerate(trace.blocks["end_ns"])]


def test_a_sweep_is_a_curve_or_a_heat_map(plot):
    sweep = gpuadd.Sweep.load(SAVED[gpuadd.Sweep])
    rates = [row.gb_per_s for row in sweep.rows]
    assert list(plot(sweep).lines[0].get_ydata()) == rates

    rows = [
        dataclasses.replace(row, kernel="2d", block=(2 ** (i % 5), 2 ** (i // 5), 1))
        for i, row in enumerate(sweep.rows)
    ]
    assert (
        plot(dataclasses.replace(sweep, rows=rows)).images[0].get_array().ravel().tolist() == rates
    )
    mixed = plot(dataclasses.replace(sweep, rows=(sweep.rows[0], rows[7])))
    assert [label.get_text() for label in mixed.get_xticklabels()] == ["32", "(4, 2)"]


def test_a_flat_curve_has_room_above_it(plot):
    sweep = gpuadd.Sweep.load(SAVED[gpuadd.Sweep])
    row = dataclasses.replace(sweep.best, share_of_peak=0.01)
    rows = [dataclasses.replace(row, block=other.block) for other in sweep.rows]
    assert (
        plot(dataclasses.replace(sweep, rows=rows, tuned=row)).get_ylim()[1] > 1.05 * row.gb_per_s
    )


def test_a_profile_stacks_its_steps(plot):
    profile = gpuadd.Profile.load(SAVED[gpuadd.Profile])
    ends = [bar.get_x() + bar.get_width() for bar in plot(profile).patches[:5]]
    assert ends == pytest.approx(1e6 * np.cumsum(list(profile.steps.values())))


def test_all_but_plots_works_without_matplotlib():
    code = f"""
        import pytest
        sys.modules["matplotlib"] = None
        sweep = gpuadd.Sweep.load({str(SAVED[gpuadd.Sweep])!r})
        assert "<table>" in sweep._repr_html_()
        assert "<img" in gpuadd.plan(9, device="T4")._repr_html_()
        with pytest.raises(ImportError, match="pip install matplotlib"):
            sweep.plot()
    """
    run_python(code)


def test_the_readmes_picture_is_current():
    plan = gpuadd.plan((1000, 1000), block=(16, 16), device="RTX 3090 Ti")
    assert (ROOT / "docs" / "plan.svg").read_text() == plan.draw().svg
