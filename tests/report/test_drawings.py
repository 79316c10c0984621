"""The geometry of the charts and the call graph."""

from itertools import combinations
from random import Random
from xml.etree import ElementTree

import pytest

from _berserk_mcp.core.windows import MINUTE
from _berserk_mcp.report import call_graph, chart
from _berserk_mcp.report.series import Series


@pytest.mark.parametrize("seed", range(20))
def test_any_graph_is_drawn_whole_and_without_overlap(seed):
    random = Random(seed)
    names = [f"s{n}" + "服务<&>"[: n % 6] * (n % 9) for n in range(random.randint(2, 45))]
    edges = sorted({tuple(random.sample(names, 2)) for _ in range(2 * len(names))})  # with cycles
    svg = ElementTree.fromstring(call_graph.draw(names, edges, {names[0]: 1}))
    assert sorted(title.text for title in svg.iter("title")) == sorted(names)
    boxes = [[int(rect.get(key)) for key in ("x", "y", "width", "height")] for rect in svg.iter("rect")]
    assert all(x + w <= int(svg.get("width")) and 0 <= y <= int(svg.get("height")) - h for x, y, w, h in boxes)
    for (x, y, w, h), (x2, y2, w2, h2) in combinations(boxes, 2):
        assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y

    def service_at(x, y):
        (name,) = [name for name, (left, top, w, h) in zip(names, boxes) if x in (left, left + w) and y == top + h // 2]
        return name

    drawn = []
    for line, head in (group for group in svg if group.get("class").startswith("call")):
        start = [*map(int, line.get("d")[1:].partition("C")[0].split())]
        end_y, end_x = map(int, line.get("d").split()[-1].split("H"))
        callee = service_at(*map(int, head.get("d")[1:].partition("l")[0].split()))
        (caller,) = {service_at(*start), service_at(end_x, end_y)} - {callee}
        drawn.append((caller, callee))
    assert sorted(drawn) == edges


def test_a_large_graph_is_cut_to_the_suspects_neighbours():
    chain = [(f"s{n}", f"s{n + 1}") for n in range(45)]
    assert call_graph.nearest_to(["s20"], chain, 5) == ["s20", "s19", "s21", "s18", "s22"]
    assert len(call_graph.nearest_to(["alone"], [*chain, ("a", "b")], 150)) == 49


def test_bars_and_the_onset_are_where_their_times_are():
    series = Series("errors", "error lines", "lines", [(n * MINUTE, value) for n, value in enumerate([0, 0, 0, 5, 10])])
    figure = ElementTree.fromstring(chart.draw(series, (0, 5 * MINUTE), 3 * MINUTE))
    assert next(figure.iter("path")).get("d") == "M60.0 100V50.0H77.0V100zM80.0 100V0.0H97.0V100z"
    assert [line.get("x1") for line in figure.iter("line") if line.get("class") == "onset"] == ["60.0%"]
    assert {"0", "5", "10", "00:04", "onset 00:03:00"} <= {text.text for text in figure.iter("text")}
