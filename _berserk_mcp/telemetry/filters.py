"""The filters that the everyday tools share: `service`, `level`, `keyword` and `where`."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from ..core.errors import ArgumentError, shown
from ..core.queries import IS_SPAN, NO_LEVEL, SPAN_FAILED, literal, regex_for, service_is
from ..logs.matching import has_keyword, has_level
from .common_fields import LEVELS, column_of, field_name, status, with_field
from .fields import matches
from .levels import ERROR, INFO, WARN, severity_number

_EXAMPLE = 'Write pairs such as: status=404 host!=web-2 route="POST /pay" path=/api/* status=5xx duration_ms>500'
_MOST_PAIRS, _LONGEST_WHERE = 12, 2000
_OPERATOR = r"==|!=|>=|<=|[=<>]"
_KEY = r"[^\s=!<>\"',|]+"
# A value without quotes runs up to the next pair, so `route=POST /pay status=500` is two.
_PAIR = re.compile(
    rf"""\s*({_KEY})\s*({_OPERATOR})\s*(?:"([^"]*)"|'([^']*)'|([^\s"'=~].*?))"""
    rf"""(?:(?:\s*[,;]\s*|\s+(?:(?i:and)\s+|&&\s*)?)(?={_KEY}\s*(?:{_OPERATOR}))|\s*$)"""
)
ANY_SLOT = re.compile(r"\{[^/]*\}|<[^/]*>|:[A-Za-z_]\w*")  # in a route, as frameworks write it
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,9})?")
_NETWORK = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}/\d{1,2}")


class Pair(NamedTuple):
    field: str
    operator: str  # = != < <= > >=
    values: tuple[str, ...]  # any of these; a pattern for = and !=, and a number for the others


class Filters(NamedTuple):
    service: str | None = None
    level: str | None = None
    keyword: str | None = None
    where: str | None = None

    def pairs(self) -> list[Pair]:
        return read_where(self.where) if self.where else []

    def stages(self, records: str) -> str:
        """The start of a pipeline: the records for which the KQL `records` is true, and which pass the filters."""
        tests = [records]
        if self.service:
            tests.append(service_is(self.service))
        if self.level and (is_severe := has_level(self.level)):
            tests.append(f"({is_severe} or ({IS_SPAN} and {SPAN_FAILED}) or {_by_its_status(self.level)})")
        if self.keyword:
            tests.append(f"({has_keyword(self.keyword)} or tostring(span_name) contains {literal(self.keyword)})")
        stages = [f"| where {' and '.join(tests)}"]
        by_field = defaultdict(list)
        for pair in self.pairs():
            by_field[pair.field].append(pair)
        for field, pairs in by_field.items():
            stages += [with_field(field), f"| where {_passes(column_of(field), pairs)}"]
        return "\n".join(stages)

    def adding(self, *fields: str) -> str:
        """Further stages, for those of the fields that `stages` has not added. Some take kilobytes of KQL."""
        added = {pair.field for pair in self.pairs()}
        return "\n".join(with_field(field) for field in dict.fromkeys(fields) if field not in added)


def _by_its_status(level: str) -> str:
    """Berserk's raw access line has no level, where the loader gives one by the status."""
    classes = {INFO: "1-5", WARN: "45", ERROR: "5"}.get(severity_number(level) or 0)
    return f"({NO_LEVEL} and {matches(status(), f'^[{classes}]..$')})" if classes else "1 == 0"


def read_where(text: str) -> list[Pair]:
    if len(text) > _LONGEST_WHERE:
        raise ArgumentError(f"'where' is too long. {_EXAMPLE}")
    pairs: list[Pair] = []
    position = 0
    while position < len(text):
        found = _PAIR.match(text, position)
        if not found or len(pairs) == _MOST_PAIRS:
            reason = f"It takes {_MOST_PAIRS} pairs at most." if found else _EXAMPLE
            raise ArgumentError(f"Cannot read where={shown(text)}. {reason}")
        key, operator, in_double_quotes, in_single_quotes, bare = found.groups()
        if bare and re.search(r"(?i)\s(?:or|\|\|?)(?:\s|$)", bare):
            raise ArgumentError(f"'where' has no 'or'. For either of two values write status=404|500. {_EXAMPLE}")
        written = re.split(r"\s*[|,]\s*", bare) if bare else [in_double_quotes or in_single_quotes or ""]
        pairs.append(_pair(field_name(key, "where"), operator.replace("==", "="), written))
        position = found.end()
    return pairs


def _pair(field: str, operator: str, written: list[str]) -> Pair:
    if operator in ("=", "!="):
        return Pair(field, operator, tuple(_pattern(field, value) for value in written))
    if len(written) > 1 or not _NUMBER.fullmatch(written[0]):
        instead = "For a level or worse, use the argument level." if field == "level" else _EXAMPLE
        raise ArgumentError(f"In 'where', {shown(field)} {operator} needs a plain number. {instead}")
    return Pair(field, operator, (written[0],))


def _pattern(field: str, value: str) -> str:
    if value == "*":
        return ".+"
    if field == "level" and (number := severity_number(value)):
        return next((name for floor, name in LEVELS.items() if number >= floor), "trace")
    if re.fullmatch("(?i)[1-5]xx", value):
        return rf"{value[0]}\d\d"
    if network := _NETWORK.fullmatch(value):
        return _addresses_in(network[0])
    if field != "route":
        return _with_wildcards(value)
    pattern = f"(?:{ANY_SLOT.pattern})".join(map(_with_wildcards, ANY_SLOT.split(value)))
    return f"(?:[A-Z]+ )?{pattern}" if value.startswith(("/", "*")) else pattern


def _addresses_in(written: str) -> str:
    """A pattern for the IPv4 addresses of a range such as 10.1.0.0/20, and for that text, which a field may hold."""
    from ipaddress import IPv4Network

    try:
        network = IPv4Network(written, strict=False)
    except ValueError:
        raise ArgumentError(f"In 'where', {shown(written)} is no range of addresses such as 10.1.0.0/20.") from None
    octets = [
        r"\d{1,3}" if (low, high) == (0, 255) else f"(?:{'|'.join(map(str, range(low, high + 1)))})"
        for low, high in zip(network.network_address.packed, network.broadcast_address.packed)
    ]
    return r"\.".join(octets) + "|" + regex_for(written)


def _with_wildcards(text: str) -> str:
    return ".*".join(map(regex_for, text.split("*")))


def _passes(column: str, pairs: list[Pair]) -> str:
    """A record cannot have two values, so `status=404 status=500` means either."""
    bounds = [pair for pair in pairs if pair.operator not in ("=", "!=")]
    tests = [f"todouble({column}) {pair.operator} {pair.values[0]}" for pair in bounds]
    if wanted := [value for pair in pairs if pair.operator == "=" for value in pair.values]:
        tests.append(matches(column, f"(?i)^(?:{'|'.join(wanted)})$"))
    if unwanted := [value for pair in pairs if pair.operator == "!=" for value in pair.values]:
        tests.append(f"not({matches(column, '(?i)^(?:' + '|'.join(unwanted) + ')$')})")
    return " and ".join(tests)
