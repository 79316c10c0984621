"""List prices: those in prices.json, under those of the file that BERSERK_MCP_PRICES names."""

from __future__ import annotations

import json
import math
import os
import re
from datetime import date
from typing import Any, NamedTuple

from ..core.errors import ToolError, UsageError, shown
from ..core.settings import Settings
from .model import Request, Usage

VARIABLE = "BERSERK_MCP_PRICES"
_SHIPPED = os.path.join(os.path.dirname(__file__), "prices.json")
_MILLION = 1_000_000
_FACTORS = ("fast", "batch", "us")
# What clouds and gateways put around a model's id: us.anthropic.claude-opus-4-5-20251101-v1:0, claude-opus-4-5[1m].
_WRAPPED = re.compile(r"(?:.*[./])?(claude-.+?)(?:-0)?(?:[-@]\d{8}|-latest|@default)?(?:-v\d+(?::\d+)?)?(?:\[\w+\])?")


class TokenPrices(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write_5m: float
    cache_write_1h: float

    def cost(self, usage: Usage) -> float:
        written = usage.cache_creation or 0
        for_an_hour = min(written, usage.cache_creation_1h or 0)
        return (
            (usage.input or 0) * self.input
            + (usage.output or 0) * self.output
            + (usage.cache_read or 0) * self.cache_read
            + (written - for_an_hour) * self.cache_write_5m
            + for_an_hour * self.cache_write_1h
        ) / _MILLION


class _Model(NamedTuple):
    tiers: dict[int, TokenPrices]  # by the prompt size above which each applies, to the whole request
    factors: dict[str, float]


class PriceList:
    def __init__(self, settings: Settings) -> None:
        self._models: dict[str, _Model] = {}
        self._found: dict[str, _Model | None] = {}
        self.mid_tier_model = ""
        self.origin = f"list prices of {self._add(_SHIPPED)}"
        try:
            if own := settings.variables.path(VARIABLE):
                self.origin += f" and your own of {self._add(own)}"
        except (OSError, ValueError, RecursionError, UsageError) as error:
            raise ToolError(f"Cannot use the prices that {VARIABLE} names: {error}") from None

    @property
    def tier_limits(self) -> list[int]:
        """The prompt sizes above which some model costs more, largest first."""
        return sorted({limit for model in self._models.values() for limit in model.tiers if limit}, reverse=True)

    def cost(self, model: str, rate: str, prompt: int, usage: Usage) -> float | None:
        """What tokens cost in requests with a prompt of this size. None if the list does not say."""
        listed = self._find(model)
        rates = rate.split(",")
        if listed is None or ("fast" in rates and "fast" not in listed.factors):  # its factor varies by model
            return None
        tier = max(limit for limit in listed.tiers if limit < prompt or not limit)
        return listed.tiers[tier].cost(usage) * math.prod(listed.factors.get(each, 1) for each in rates)

    def cost_of(self, request: Request) -> float | None:
        if request.own_usd is not None or not request.usage.is_counted:
            return request.own_usd
        return self.cost(request.model, request.rate, request.usage.prompt, request.usage)

    def _find(self, model: str) -> _Model | None:
        """By whole id: claude-opus-5 is the start of claude-opus-5-5, which has other prices."""
        if model not in self._found:
            bare = _WRAPPED.fullmatch(model.lower())
            names = [model.lower(), bare[1].replace(".", "-")] if bare else [model.lower()]
            self._found[model] = next((self._models[name] for name in names if name in self._models), None)
        return self._found[model]

    def _add(self, path: str) -> str:
        """Read a file of prices, and return its date."""
        with open(path, "rb") as file:
            listed = json.load(file)
        if not isinstance(listed, dict) or not isinstance(listed.get("models"), dict) or "date" not in listed:
            raise ValueError('it must be a JSON object with "date" and "models".')
        for name, entry in listed["models"].items():
            self._models[name.lower()] = _read_model(name, entry)
        self.mid_tier_model = str(listed.get("mid_tier_model", self.mid_tier_model))
        return str(date.fromisoformat(str(listed["date"])))


def _read_model(name: str, entry: Any) -> _Model:
    tiers = {0: _read_prices(name, entry, (*_FACTORS, "long_context"))}
    if "long_context" in entry:
        longer = _read_prices(name, entry["long_context"], ("above",))
        tiers[int(_amount(name, entry["long_context"], "above"))] = longer
    return _Model(tiers, {factor: _amount(name, entry, factor) for factor in _FACTORS if factor in entry})


def _read_prices(name: str, entry: Any, other_keys: tuple[str, ...]) -> TokenPrices:
    keys = (*TokenPrices._fields, *other_keys)
    if not isinstance(entry, dict) or not set(entry) <= set(keys):
        raise ValueError(f"the prices of {shown(name)} must be an object with no other keys than {', '.join(keys)}.")
    return TokenPrices._make(_amount(name, entry, key) for key in TokenPrices._fields)


def _amount(name: str, entry: dict[str, Any], key: str) -> float:
    value = entry.get(key)
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < _MILLION**2:
        raise ValueError(f"{shown(name)} needs a number of 0 or more as its {key}, not {shown(value)}.")
    return float(value)
