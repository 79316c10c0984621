"""The layout of a store: what the loader writes and the query compiler reads.

Whatever many records share (resource, level, metric name, span name) is kept once, as a stream. A filter or a
grouping on those fields then reads the small `streams` table and reaches `records` through an index.
Times are Unix nanoseconds. JSON is compact and written with ensure_ascii=False. An absent field is NULL.
"""

# Part of the store's file name: a store is a cache, so a new layout starts a new one.
VERSION = 8

LOG, SPAN, METRIC = 0, 1, 2
NO_BODY, TEXT_BODY, JSON_BODY = 0, 1, 2
SPAN_KINDS = ("INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")  # in OpenTelemetry's order
EARLIEST, LATEST = -(2**63) + 1, 2**63 - 1
Span = tuple[int, int]  # from one time up to another
ALL_TIME: Span = (EARLIEST, LATEST)

TABLES = """
CREATE TABLE resources (id INTEGER PRIMARY KEY, bag TEXT NOT NULL UNIQUE);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    signal INTEGER NOT NULL,
    resource INTEGER NOT NULL,
    body_kind INTEGER NOT NULL,
    severity_text TEXT,
    severity_number INTEGER,
    scope_name TEXT,
    scope_version TEXT,
    scope TEXT,                    -- JSON: the scope's attributes
    metric_name TEXT,
    metric_type TEXT,              -- gauge, sum, histogram, exponential_histogram, summary
    metric_unit TEXT,
    aggregation_temporality TEXT,  -- DELTA, CUMULATIVE
    is_monotonic INTEGER,          -- of a sum: 1 for a counter, 0 for one that may fall
    span_name TEXT,
    span_kind TEXT,                -- INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER
    status_code TEXT               -- OK, ERROR, UNSET
);
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,         -- a span's is its end
    stream INTEGER NOT NULL,       -- negated to hide a record, as syslog_copies.py does
    source INTEGER NOT NULL,       -- sources.id; the loader owns that table; queries read a path and a zone
    line INTEGER,
    body TEXT,
    attributes TEXT,               -- JSON with flat dotted keys
    trace_id TEXT,                 -- ids are lowercase hex
    span_id TEXT,
    parent_span_id TEXT,
    start_time INTEGER,
    value REAL,
    extra TEXT                     -- JSON of the rarer top-level fields, under Berserk's names: observed_time, count,
                                   -- sum, min, max, bucket_counts, explicit_bounds, events, trace_state, status_message
);
CREATE TABLE notes (               -- what is amiss with a file: a row for each resource whose logs it may concern
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,           -- the file's name, and any detail
    bag TEXT,                      -- NULL if it may concern any record
    first INTEGER NOT NULL,        -- the times that it may concern
    last INTEGER NOT NULL
);
"""

# Built after a first load, which is faster than keeping them up to date during it.
INDEXES = """
CREATE INDEX IF NOT EXISTS by_stream ON records (stream, time);
CREATE INDEX IF NOT EXISTS by_trace ON records (trace_id) WHERE trace_id IS NOT NULL;
"""


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
