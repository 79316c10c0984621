import json
import re
from pathlib import Path

import pytest

from _berserk_mcp.kql.functions import FUNCTIONS

LINES = Path(__file__).with_name("scalars.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" => ") for line in LINES if line and not line.startswith("#")]


@pytest.mark.parametrize(("expression", "expected"), CASES)
def test_value(shop, expression, expected):
    result = shop.result(f"print x = {expression} | extend text = tostring(x)")
    ((value, text),) = result.rows
    is_time = result.columns[0][1] in ("datetime", "timespan") and value is not None
    assert repr(text if is_time else value) == repr(json.loads(expected))


def test_every_function_has_a_case():
    called = set(re.findall(r"(\w+)\(", " ".join(expression for expression, _ in CASES)))
    assert set(FUNCTIONS) - called == {"bin_auto"}  # it needs a table
