"""A tool is one declaration. Its schema and the checks on its arguments both derive from it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .context import Context
from .errors import ArgumentError, did_you_mean, shown
from .results import Json, Result

GROUPS = (
    *("core", "trace", "learning", "discovery", "factory", "advisor"),
    *("sre", "soc", "claude", "diagnosis", "investigation"),
)

# Annotations, less the hints that equal MCP's defaults: the tool list is read by small models.
READS: Json = {"readOnlyHint": True}
READS_OWN_FILES: Json = {"readOnlyHint": True, "openWorldHint": False}
WRITES: Json = {"readOnlyHint": False, "destructiveHint": False}
WRITES_OWN_FILES: Json = {**WRITES, "openWorldHint": False}
WRITES_OWN_FILES_ONCE: Json = {**WRITES_OWN_FILES, "idempotentHint": True}

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NULL, _QUOTED_NULL = "null", '"null"'
# Each type of a schema in Python, and as a message calls it.
_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "text"),
    "integer": (int, "a whole number"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list"),
    "object": (dict, "an object"),
}


class Param(NamedTuple):
    """One argument. Some clients drop defaults and bounds from a schema, so say them in the description."""

    name: str
    description: str = ""
    type: str = "string"  # or integer, boolean, array, object
    required: bool = False
    default: Any = None
    choices: Sequence[str] = ()  # of a string, or of an array's strings
    bounds: tuple[int, int] | None = None  # of an integer
    shape: Json | None = None  # more schema, such as `items` or `properties`; the handler checks that part

    def schema(self) -> Json:
        schema: Json = {"type": self.type}
        choices = {"enum": list(self.choices)} if self.choices else {}
        schema.update({"items": {"type": "string", **choices}} if self.type == "array" else choices)
        if self.description:
            schema["description"] = self.description
        return {**schema, **(self.shape or {})}


SERVICE_PARAM = Param("service", "Exact service name", required=True)
# Doctor's calls for a tool that sends further queries to explain an empty answer.
ALSO_ON_AN_EMPTY_WINDOW: Mapping[str, Json] = {
    "": {},
    "on an empty window": {"since": "1971-01-01T00:00Z", "until": "1971-01-01T00:01Z"},
}


class Tool(NamedTuple):
    name: str
    title: str
    description: str  # a sentence that names a hidden tool is dropped, as in Result.notes
    group: str
    run: Callable[..., Result]
    params: Sequence[Param] = ()
    since: str | None = None  # a default length such as `1h`: adds since and until, and `run` gets `window`
    annotations: Json = READS
    writing_is_optional: bool = False  # `run` heeds settings.read_only, so the tool stays on offer there
    # The calls by which `--doctor` and the tests reach each of its queries, if one plain call does not: the arguments
    # of each, under a label that is "" for the usual one. `<service>`, `<metric>`, `<trace_id>` and `<log_event_id>`
    # stand for real values. The window and any required argument that is left out are filled in.
    doctor_calls: Mapping[str, Json] = {}

    @property
    def writes(self) -> bool:
        return not self.annotations["readOnlyHint"]

    @property
    def keeps_to_own_files(self) -> bool:
        return not self.annotations.get("openWorldHint", True)

    def all_params(self, embedded: bool = False) -> list[Param]:
        if not self.since:
            return list(self.params)
        return [*self.params, *window_params("all data" if embedded else f"{self.since} ago")]

    def call(self, ctx: Context, arguments: Mapping[str, Any]) -> Result:
        values, notes = _checked(self, arguments)
        ctx.notes += notes
        if not ctx.settings.source.embedded:
            _refuse_kql_in_names(values)
        if self.since:
            values["window"] = ctx.window(values.pop("since"), values.pop("until"), self.since)
        return self.run(ctx, **values)


def tool(
    title: str,
    description: str,
    group: str,
    params: Sequence[Param] = (),
    since: str | None = None,
    annotations: Json = READS,
    writing_is_optional: bool = False,
    doctor_calls: Mapping[str, Json] = {},
) -> Callable[[Callable[..., Result]], Tool]:
    """Declare the function below as the tool of the same name. It gets `ctx`, then every argument by keyword."""

    def declare(run: Callable[..., Result]) -> Tool:
        name = run.__name__.lstrip("_")
        declared = {param.name for param in params} | ({"window"} if since else set())
        taken = set(run.__code__.co_varnames[1 : run.__code__.co_argcount])
        if group not in GROUPS or declared != taken:
            raise TypeError(f"{name}: unknown group, or it declares {sorted(declared)} and takes {sorted(taken)}")
        return Tool(name, title, description, group, run, params, since, annotations, writing_is_optional, doctor_calls)

    return declare


def window_params(default: str) -> tuple[Param, Param]:
    """For a tool that resolves its window itself, with Context.window."""
    return Param("since", f"'2h ago' or ISO time; default {default}"), Param("until", "Default now")


def checked_argument(param: Param, value: Any) -> Any:
    """For an optional argument that is read before the tool is called."""
    if _is_blank(value) or (isinstance(value, str) and value.strip() == _NULL):
        return param.default
    return _allowed(param, _coerced(param, value))


def _checked(declared: Tool, arguments: Mapping[str, Any]) -> tuple[Json, list[str]]:
    """Every argument's value, and notes on how they were read."""
    params = {param.name: param for param in declared.all_params()}
    for name in arguments:
        if name not in params:
            guess = did_you_mean(name, params, 1, shown)
            takes = ", ".join(params) or "no arguments"
            raise ArgumentError(f"Unknown argument {shown(name)}.{guess} {declared.name} takes: {takes}.")
    arguments, notes = _without_nulls(params, arguments)
    values = {}
    for name, param in params.items():
        value = arguments.get(name)
        if not _is_blank(value):
            values[name] = _allowed(param, _coerced(param, value))
        elif param.required:
            raise ArgumentError(f"{declared.name} needs the argument '{name}'. {param.description}".strip())
        else:
            values[name] = param.default
    return values, notes


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _without_nulls(params: Mapping[str, Param], arguments: Mapping[str, Any]) -> tuple[Json, list[str]]:
    """Some clients send the text null for no value, and people search logs for that word. Notes say which it was."""
    meant = dict(arguments)
    nulls = []
    for name, value in arguments.items():
        if isinstance(value, str) and not params[name].required:
            if value.strip() == _NULL:
                nulls.append(name)
            elif value.strip() == _QUOTED_NULL:
                meant[name] = _NULL
    # Such a client sends it for each argument that it leaves out, so a keyword that alone is null is meant.
    if nulls == ["keyword"]:
        return meant, ["The keyword null was searched for as text. For no filter, leave keyword out."]
    notes = []
    if texts := [name for name in nulls if _is_free_text(params[name])]:
        notes.append(f"null was read as no value for {', '.join(texts)}. For the word itself, put it in double quotes.")
    return {name: value for name, value in meant.items() if name not in nulls}, notes


def _is_free_text(param: Param) -> bool:
    return param.type == "string" and not (param.choices or param.shape or param.name.endswith(("since", "until")))


def _refuse_kql_in_names(values: Json) -> None:
    """How Berserk reads strings is undocumented. So refuse a name with a quote, a pipe and a comment: an injection."""
    for what in ("service", "metric"):
        name = str(values.get(what))
        if ("'" in name or '"' in name) and "|" in name and "//" in name:
            raise ArgumentError(f"{shown(name)} is a piece of KQL. Give the {what}'s name alone.")


def _coerced(param: Param, given: Any) -> Any:
    """The value in the declared type, or an ArgumentError."""
    value = _converted(param, given)
    wanted, spoken = _TYPES[param.type]
    is_right = type(value) is wanted
    if is_right and wanted is list and not param.shape:
        is_right = all(type(each) is str for each in value)
    if not is_right:
        raise ArgumentError(f"'{param.name}' must be {spoken}, not {shown(given)}.")
    return value


def _converted(param: Param, value: Any) -> Any:
    """Clients send numbers, booleans, lists and objects as strings, and digit-only names as numbers."""
    if param.type == "boolean":
        return _BOOLEANS.get(str(value).strip().lower())
    if param.type == "integer" and re.fullmatch(r"[+-]?[0-9]{1,18}(\.0*)?", str(value).strip()):
        return int(str(value).partition(".")[0])
    if param.type == "string" and type(value) is int:
        return str(value)
    if param.type in ("array", "object") and isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            if param.type == "array" and not param.shape:
                return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if param.type == "array" and isinstance(value, dict) else value


def _allowed(param: Param, value: Any) -> Any:
    """The value if it is within the bounds and choices, with a choice spelled as it is declared."""
    if param.bounds:
        least, most = param.bounds
        if not least <= value <= most:
            raise ArgumentError(f"'{param.name}' must be from {least} to {most}, not {value}.")
    if not param.choices:
        return value
    return [_choice(param, each) for each in value] if param.type == "array" else _choice(param, value)


def _choice(param: Param, given: str) -> str:
    for choice in param.choices:
        if choice.lower() == given.strip().lower():
            return choice
    raise ArgumentError(f"'{param.name}' cannot be {shown(given)}. Use one of: {', '.join(param.choices)}.")
