"""Looking things up in logs, at three levels: summary, fragment and raw line."""

from __future__ import annotations

from ..core.context import Context
from ..core.errors import ArgumentError
from ..core.results import Result
from ..core.tools import Param, Tool, tool, window_params

_LONGEST_CODE = 100


@tool(
    "Search logs",
    "Find text in logs and which services write it, or what stands out: common and rare patterns, error codes, "
    "anomalous moments. No KQL, unlike `search`. Pass its ids to get_log_detail. For who or what most often use "
    "top_values. For all about one address, user or id use entity_timeline.",
    "diagnosis",
    [
        Param("service"),
        Param("level", "This or worse", shape={"enum": ["debug", "info", "warn", "error", "fatal"]}),
        Param("keyword", "Plain text"),
        Param("error_code"),
        Param(
            "response_mode",
            "summary (default), counts over time, or raw lines",
            default="summary",
            choices=("summary", "trend", "detail"),
        ),
        Param("limit", "Most lines (50) or patterns", "integer", bounds=(1, 500)),
        *window_params("15m ago, or all local data"),
    ],
    doctor_calls={
        "": {},
        "filtered": {"service": "<service>", "level": "error", "keyword": "error", "error_code": "ECONNREFUSED"},
        "trend": {"response_mode": "trend"},
        "detail": {"response_mode": "detail"},
    },
)
def search_logs(
    ctx: Context,
    service: str | None,
    level: str | None,
    keyword: str | None,
    error_code: str | None,
    response_mode: str,
    limit: int | None,
    since: str | None,
    until: str | None,
) -> Result:
    from ..logs import log_search
    from ..logs.lookup_context import LookupContext

    filters = log_search.SearchFilters(service, level, keyword, error_code and _checked_code(error_code))
    lookup = LookupContext(ctx, (filters, response_mode, limit, since, until))
    window = lookup.window(since, until, "15m")
    if response_mode == "trend":
        return log_search.trend(lookup, window, filters)
    return (log_search.detail if response_mode == "detail" else log_search.summary)(lookup, window, filters, limit)


@tool(
    "Log detail",
    "Whole log records, with stack traces and what led up to them, for a fragment_id or log_event_id from an "
    "earlier answer.",
    "diagnosis",
    [
        Param("fragment_id"),
        Param("log_event_id"),
        Param("before_seconds", "Default 30", "integer", default=30, bounds=(0, 3600)),
        Param("after_seconds", "Default 30", "integer", default=30, bounds=(0, 3600)),
        Param("service"),
    ],
    doctor_calls={"": {"log_event_id": "<log_event_id>"}},
)
def get_log_detail(
    ctx: Context,
    fragment_id: str | None,
    log_event_id: str | None,
    before_seconds: int,
    after_seconds: int,
    service: str | None,
) -> Result:
    from ..logs import fragments
    from ..logs.lookup_context import LookupContext

    if bool(fragment_id) == bool(log_event_id):
        raise ArgumentError("Give either a fragment_id or a log_event_id. search_logs returns both kinds.")
    given = (fragment_id or log_event_id or "").strip().lower()
    # The prefix says what an id is, whichever argument it came in.
    is_fragment = given.startswith("frag-") or bool(fragment_id and not given.startswith("log-"))
    read = fragments.fragment if is_fragment else fragments.event
    return read(LookupContext(ctx), given, before_seconds, after_seconds, service)


@tool(
    "Resolve an error code",
    "What an error CODE means and what triggers it, and from the logs how often, since when and where it occurs. "
    "For a message use search_logs.",
    "diagnosis",
    [
        Param("error_code", "Such as ECONNRESET, HTTP 503 or DB_CONN_001", required=True),
        *window_params("24h ago, or all local data"),
    ],
)
def resolve_error_code(ctx: Context, error_code: str, since: str | None, until: str | None) -> Result:
    from ..logs.code_history import resolve
    from ..logs.lookup_context import LookupContext

    return resolve(LookupContext(ctx, (error_code, since, until)), _checked_code(error_code), since, until, "24h")


def _checked_code(text: str) -> str:
    if len(text) > _LONGEST_CODE:
        raise ArgumentError(f"An error code has at most {_LONGEST_CODE} characters. Pass the code, not its message.")
    return text.strip()


TOOLS: tuple[Tool, ...] = (search_logs, get_log_detail, resolve_error_code)
