"""The tool calls of one reading, and the ids that they returned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...core.context import Context
from ...core.errors import ArgumentError, ToolError
from ...core.results import Json, plain
from ...core.tools import Tool

_ID_FIELDS = ("log_event_id", "log_event_ids", "fragment_id", "trace_id", "trace_ids")
_WRITTEN_BY_APPLICATIONS = ("fields", "biz_context")  # their keys prove nothing
# A dozen whole answers would overflow a small model.
_NOT_FOR_THE_MODEL = ("query", "pattern_query", "file", "host", "span_id")
_WIDTHS = {"message": 600, "template": 240}


class Lookups:
    def __init__(self, ctx: Context, tools: Sequence[Tool], diagnosis: Json) -> None:
        self._ctx, self._tools = ctx, {tool.name: tool for tool in tools}
        self._window = plain(diagnosis["compared"])
        self.findings = self._fit_to_show(diagnosis["evidence"])
        self.known_ids = {*(finding["id"] for finding in self.findings), *_ids_in(self.findings)}
        self.made: list[Json] = []

    def call(self, name: object, arguments: object) -> Json:
        """The answer, or the error, which the model may learn from. Only an answer is kept."""
        try:
            tool = self._tools.get(str(name))
            if tool is None or not isinstance(arguments, dict):
                raise ArgumentError(f"Name one of {', '.join(self._tools)}, and give its arguments as an object.")
            given = {key: value for key, value in arguments.items() if value not in (None, "")}
            if any(param.name == "since" for param in tool.params):
                given = {**self._window, **given}
            lookup = self._ctx.redact({"tool": tool.name, "arguments": given})
            if any(lookup.items() <= earlier.items() for earlier in self.made):
                raise ArgumentError("That call was made already. Make another, or say that you are done.")
            result = tool.call(self._ctx, given)
        except ToolError as error:
            return {"error": str(error)}
        # Any well-formed fragment_id is echoed, so the echo does not show that a tool found it.
        fields = {key: value for key, value in result.fields.items() if key != "fragment_id"}
        remarks = [*result.warnings, *result.notes]
        answer: Json = self._fit_to_show({**fields, "truncated": result.truncated, "notes": remarks})
        self.known_ids.update(_ids_in(answer))
        self.made.append({**lookup, "answer": answer})
        return answer

    def _fit_to_show(self, value: Any) -> Any:
        return plain(self._ctx.redact(_trimmed(value)), _WIDTHS)


def _trimmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: each if key in _WRITTEN_BY_APPLICATIONS else _trimmed(each)
            for key, each in value.items()
            if key not in _NOT_FOR_THE_MODEL
        }
    return [_trimmed(each) for each in value] if isinstance(value, list) else value


def _ids_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _ids_in(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key in _ID_FIELDS and each:
                yield from each if isinstance(each, list) else [each]
            elif key not in _WRITTEN_BY_APPLICATIONS:
                yield from _ids_in(each)
