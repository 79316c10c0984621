"""Links into the team's own log viewer, from the template in BERSERK_MCP_LOG_URL."""

from __future__ import annotations

import re
from urllib.parse import quote

from ..core.context import Context
from ..core.errors import UsageError
from ..core.results import Json
from ..core.windows import MINUTE, SECOND, Instant, between

_VARIABLE = "BERSERK_MCP_LOG_URL"
_OF_THE_RECORD = ("service", "host", "trace_id", "log_event_id", "time")
_NAMES = (*_OF_THE_RECORD, "since", "until", "since_ms", "until_ms")
_PLACEHOLDER = r"\{(\w+)\}"  # other braces stay: some viewers take JSON in the URL
_AROUND = 5 * MINUTE


def read_template(ctx: Context) -> str:
    """Empty if none is set."""
    template = ctx.settings.variables.text(_VARIABLE)
    # With a placeholder in the host, a log line would choose where its link leads.
    if template and not re.fullmatch(r"(?i)https?://[^\s/?#{}@\\]+([/?#].*)?", template):
        raise UsageError(f"{_VARIABLE} must start with http:// or https:// and a fixed host, with no user name.")
    for name in re.findall(_PLACEHOLDER, template):
        if name not in _NAMES:
            raise UsageError(f"{_VARIABLE} cannot use {{{name}}}. It can use: {', '.join(_NAMES)}.")
    if ctx.services.redactor(re.sub(_PLACEHOLDER, "", template), entropy=False, pii=())[1]:
        raise UsageError(f"{_VARIABLE} seems to hold a secret, which every report would pass on. Take it out.")
    return template


def link(template: str, record: Json) -> str | None:
    """None if the record lacks a value that the template needs."""
    window = between(record["time"] - _AROUND, record["time"] + _AROUND)
    values = {name: record.get(name) for name in _OF_THE_RECORD}
    for name, time in (("since", window.since), ("until", window.until)):
        values.update({name: Instant(time), f"{name}_ms": str(time * 1000 // SECOND)})
    if not template or not all(values[name] for name in re.findall(_PLACEHOLDER, template)):
        return None
    url = re.sub(_PLACEHOLDER, lambda found: quote(str(values[found[1]]), safe="", errors="replace"), template)
    return quote(url, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
