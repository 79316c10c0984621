"""Every query that the tools send when run as `--doctor` runs them, and the forms that Berserk is known to take."""

import functools
import os
import time

import berserk_mcp
import secret_scan
from _berserk_mcp import doctor
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings
from _berserk_mcp.kql.lexer import tokenize
from _berserk_mcp.telemetry import queries
from _berserk_mcp.telemetry.model import SIGNALS
from support.product import Product

OPERATORS = """
    where project extend summarize sort take tail mv-expand make-series fieldstats count getschema order top limit
    project-away annotate parse mv-apply search render print fork otel-log-stats trace-find
"""
FUNCTIONS = """
    count countif sum avg min max take_any otel_histogram_percentile rate deriv dcount percentile make_set make_list
    arg_max arg_min otel_rate otel_increase otel_delta otel_histogram_merge tostring toint isnull isnotnull isempty
    iff bin bin_auto ago substring strcat bag_keys extract_log_template series_decompose_anomalies todouble isnotempty
    strlen split series_fit_line series_fir tolong toreal totimespan todatetime toguid datetime dynamic now not case
    coalesce extract tolower parse_json gettype isfinite format_datetime log_template_hash log_template_regex
    series_outliers series_stats_dynamic series_max unixtime_nanoseconds_todatetime
"""
BEFORE_A_BRACKET = "where and or in between by"
INFIX = "and or in contains has hasprefix hassuffix between matches regex by asc desc"


def demo_context():
    settings = read_settings({**os.environ, "XDG_CACHE_HOME": str(Product.demo_cache)}, Source(demo=True))
    return Context(Services(settings, Runner(settings, time.time()), secret_scan.redact_data))


@functools.cache
def trials():
    ctx = demo_context()
    window = ctx.extent()._replace(all_data=False)
    return list(doctor.try_tools(ctx, berserk_mcp.TOOLS, window, doctor.find_samples(ctx, window)))


def shipped_queries():
    # The demo has spans and few metrics, so it never needs these.
    rarer = [queries.logged_requests(10**9, 0), queries.METRIC_NAMES]
    rarer += [queries.cells(signal, 10**9) for signal in SIGNALS]
    return sorted({kql for trial in trials() for kql in trial.queries} | {f"default {each}" for each in rarer})


def unattested(kql):
    tokens, found = tokenize(kql), set()
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], tokens[0]]):
        rest = kql[token.position :]
        follows_a_value = before.kind in ("string", "number") or before.text in (")", "]")
        if before.text == "|":
            found |= {rest.split()[0]} - set(OPERATORS.split())
        elif token.kind == "name" and after.text == "(":
            found |= {token.text} - {*FUNCTIONS.split(), *BEFORE_A_BRACKET.split()}
        elif token.kind == "name" and (follows_a_value or after.kind == "string"):
            found |= {token.text} - set(INFIX.split())
        elif token.text in (";", "in~") or token.text[0] == "@" or (token.text[0] == "!" and token.text[1:2].isalpha()):
            found.add(token.text)
    return found
