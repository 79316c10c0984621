import pytest

from _berserk_mcp.core.fitting import fit, leading, size, trim
from _berserk_mcp.core.output import Output
from _berserk_mcp.core.windows import Instant

FIELDS = {"summary": "s", "evidence": ["e" * 97] * 4, "timeline": ["t" * 97] * 4}  # 100 bytes an item
STEPS = [("timeline", 2), ("evidence", 1), ("timeline", 0)]


def test_size_is_that_of_what_is_sent():
    assert size("支付") == 8
    assert size(Instant(0)) == len('"1970-01-01T00:00:00Z"')
    assert size({"a": "x" * 100}, {"a": 2}) == len('{"a":"x…"}'.encode())


@pytest.mark.parametrize("room", range(12))
def test_the_fullest_draft_that_fits_is_taken_or_else_the_barest(room):
    assert fit(lambda n: "x" * n, 9, room, least=2, measure=len) == "x" * min(max(room, 2), 9)


def test_a_list_keeps_its_first_item_whatever_its_size():
    assert [leading(["aa", "bb", "cc"], room) for room in (0, 10, 11)] == [["aa"], ["aa"], ["aa", "bb"]]
    assert leading([], 0) == []


@pytest.mark.parametrize(
    ("room", "kept"), [(900, (4, 4)), (800, (4, 3)), (600, (3, 2)), (400, (1, 2)), (300, (1, 1)), (0, (1, 0))]
)
def test_lists_give_way_in_the_order_of_the_steps(room, kept):
    result = trim(FIELDS, STEPS, room)
    assert (len(result["evidence"]), len(result["timeline"])) == kept
    assert result["truncated"] is (kept != (4, 4))
    assert list(result) == [*FIELDS, "truncated"]


def test_an_earlier_cut_is_not_forgotten():
    assert trim({**FIELDS, "truncated": True}, STEPS)["truncated"]


def test_what_finishes_a_draft_counts_in_its_size():
    result = trim(FIELDS, STEPS, 900, finish=lambda draft: {**draft, "cited": draft["evidence"]})
    assert result["cited"] == result["evidence"] == FIELDS["evidence"][:3]


def test_a_row_too_wide_for_the_answer_has_its_cells_cut():
    row = {f"column_{n}": "支付" * 1000 for n in range(10)}
    text = Output({"rows": [row, row], "truncated": False, "warnings": []}).text()
    assert 9000 < len(text.encode()) <= 10_000
    assert text.startswith("1 of 2 rows (cut short)") and text.count("…") == 10
