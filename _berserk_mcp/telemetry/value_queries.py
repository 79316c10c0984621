"""The queries that read one instrument. Each goes from points to series to groups, so rows follow the groups shown."""

from __future__ import annotations

from typing import NamedTuple

from ..core.queries import literal, time_literal
from ..core.windows import DAY, MILLISECOND, Window
from .fields import INSTANCE, OWNER, captured
from .instruments import BUCKET_EDGE, Instrument, Kind
from .queries import packed

PERCENTILES = (50, 95, 99)

_MISSED_POINTS = 2.5  # intervals of silence after which a series has ended
_AROUND_THE_EDGE = (r"^(.*?)\x22le\x22: ?\x22", r"\x22le\x22: ?\x22[^\x22]*\x22(.*)$")
_LABELS_BUT_THE_EDGE = ", ".join(captured(part, "tostring(attributes)") for part in _AROUND_THE_EDGE)
_OF_ANY_SERIES = """samples = count(), sums = countif(isfinite(amount)),
    started = min(todatetime(start_time)), smallest = min(todouble(['min'])),
    largest = max(todouble(['max'])), smallest_before = max(todouble(['min'])),
    largest_before = min(todouble(['max']))"""
# arg_min and arg_max keep their columns' names, so each needs copies of its own.
_COPIES_FOR_ENDS = "began = timestamp, ended = timestamp, amount_first = amount, amount_last = amount"
_ENDS = "arg_min(began, amount_first), arg_max(ended, amount_last)"


class Buckets(NamedTuple):
    """Equal parts of the time in which an instrument reported."""

    start: int
    length: int  # whole milliseconds, in nanoseconds
    number: int


def series_key(instrument: Instrument) -> str:
    """What tells one series from another. Prometheus's buckets are one histogram, whatever their edge."""
    if instrument.kind is Kind.BUCKETS:
        return f"strcat({OWNER}, {INSTANCE}, {_LABELS_BUT_THE_EDGE})"
    return "tostring(metric_hash)"


def is_snapshot(instrument: Instrument, window: Window) -> bool:
    """Whether all the data is one point a series: one scrape, or what a short program sent as it ended."""
    return window.all_data and not instrument.interval and not instrument.is_delta


def totals(instrument: Instrument, keyed: str, window: Window) -> str:
    """One row for each group, largest first. `keyed` is KQL that adds the column `grouping`, and may drop groups."""
    if instrument.kind is Kind.LEVEL:
        return _level_totals(instrument, keyed)
    return _gain_totals(instrument, keyed, window)


def course(instrument: Instrument, keyed: str, buckets: Buckets) -> str:
    """One row for each group, with its buckets packed into `points`."""
    if instrument.kind is Kind.LEVEL:
        return _level_course(instrument, keyed, buckets)
    return _gain_course(instrument, keyed, buckets)


def _has_events(instrument: Instrument) -> bool:
    return instrument.kind in (Kind.HISTOGRAM, Kind.SUMMARY)


def _points(instrument: Instrument, keyed: str) -> str:
    if instrument.kind is Kind.BUCKETS:  # the last bucket counts every observation
        return f"{instrument.selection} | where tolower({BUCKET_EDGE}) contains 'inf' {keyed}"
    return f"{instrument.selection} {keyed}"


def _levels(instrument: Instrument, keyed: str, also_by: str = "") -> str:
    return f"""{_points(instrument, keyed)}
        | extend reading = todouble(value), ended = timestamp
        | where isfinite(reading)
        | summarize samples = count(), began = min(timestamp), arg_max(ended, reading), average = avg(reading),
          lowest = min(reading), highest = max(reading) by grouping, series = tostring(metric_hash){also_by}"""


def _gains(instrument: Instrument, keyed: str, also_by: str = "") -> str:
    """Each series' first and last `amount` and `events`, and what they gained in between. A counter has no events."""
    if _has_events(instrument):
        readings = "| extend amount = todouble(['sum']), events = todouble(['count']) | where isfinite(events)"
    else:
        readings = "| extend amount = todouble(value), events = 0.0 | where isfinite(amount)"
    by = f"by grouping, series = tostring(metric_hash){also_by}"
    if instrument.is_delta:
        gains = _gains_of_deltas(by)
    elif _has_events(instrument):
        gains = _gains_of_a_distribution(by)
    else:
        gains = _gains_of_a_counter(by)
    return f"{_points(instrument, keyed)} {readings} {gains}"


def _gains_of_deltas(by: str) -> str:
    return f"""| summarize {_OF_ANY_SERIES}, began = min(timestamp), ended = max(timestamp), amount_gain = sum(amount),
          events_gain = sum(events) {by}
        | extend amount_first = 0.0, amount_last = 0.0, events_first = 0.0, events_last = 0.0"""


def _gains_of_a_counter(by: str) -> str:
    return f"""| extend {_COPIES_FOR_ENDS}
        | summarize {_OF_ANY_SERIES}, {_ENDS}, grown = otel_increase($raw) {by}
        | extend amount_gain = iff(isfinite(grown), grown, 0.0), events_gain = 0.0, events_first = 0.0,
          events_last = 0.0"""


def _gains_of_a_distribution(by: str) -> str:
    """otel_increase reads only `value`. The extremes show one reset, which is why buckets are added up as well."""
    gains = ", ".join(
        f"{name}_gain = case(events_last < events_peak, {name}_peak - {name}_first + {name}_last, "
        f"events_low < events_first, {name}_last, {name}_last - {name}_first)"
        for name in ("amount", "events")
    )
    return f"""| extend {_COPIES_FOR_ENDS}, opened = timestamp, closed = timestamp, events_first = events,
          events_last = events
        | summarize {_OF_ANY_SERIES}, {_ENDS}, arg_min(opened, events_first), arg_max(closed, events_last),
          amount_peak = max(amount), events_peak = max(events), events_low = min(events) {by}
        | extend {gains}"""


def _level_totals(instrument: Instrument, keyed: str) -> str:
    is_alive = f"ended >= {time_literal(int(instrument.last_seen - _MISSED_POINTS * instrument.interval))}"
    size = "sum(average)" if instrument.adds_up else "avg(average)"
    return f"""{_levels(instrument, keyed)}
        | summarize members = count(), last_seen = max(ended), lowest = min(lowest), highest = max(highest),
          mean = sum(average * samples) / sum(samples), alive = countif({is_alive}), any_last = max(reading),
          alive_last = sum(iff({is_alive}, reading, 0.0)), size = {size} by grouping
        | sort by size desc, grouping asc"""


def _level_course(instrument: Instrument, keyed: str, buckets: Buckets) -> str:
    # A series that takes over from another inside a bucket must not be counted beside it.
    is_at_the_end = f"{_place('ended', buckets)} + {instrument.interval / buckets.length:.6f} >= bucket + 1"
    value = "iff(first_gone < newest and lasting > 0, lasting_sum, plain_sum)" if instrument.adds_up else "plain_mean"
    return f"""{_levels(instrument, keyed, _by_bucket(buckets))}
        | summarize plain_sum = sum(average), plain_mean = avg(average), first_gone = min(ended), newest = max(began),
          lasting = countif({is_at_the_end}), lasting_sum = sum(iff({is_at_the_end}, average, 0.0)) by grouping, bucket
        | summarize points = {packed("bucket", value)} by grouping"""


def _gain_totals(instrument: Instrument, keyed: str, window: Window) -> str:
    """A series that started inside the window grew from zero, so its first point counts too."""
    is_new = f"started < began and started >= {time_literal(max(window.since, DAY))}"  # some write 0 for no start
    if is_snapshot(instrument, window):
        # A count needs its start to become a rate. A distribution is worth showing without one.
        is_new = "true" if _has_events(instrument) else f"started < began and started >= {time_literal(DAY)}"
    is_exact = "true" if instrument.is_delta else "is_new == 1"  # extremes are otherwise those since the start
    size = "events" if _has_events(instrument) else "amount"
    return f"""{_gains(instrument, keyed)}
        | extend is_new = iff({is_new}, 1, 0)
        | summarize members = count(), samples = sum(samples), measured = countif(ended > began or is_new == 1),
          first_seen = min(iff(is_new == 1 and started >= {time_literal(DAY)}, started, began)),
          last_seen = max(ended), running = sum(amount_last),
          amount = sum(amount_gain + is_new * amount_first), events = sum(events_gain + is_new * events_first),
          has_sums = min(sums),
          amount_initial = sum(is_new * amount_first), events_initial = sum(is_new * events_first),
          lowest = min(smallest), lowest_seen = min(iff({is_exact} or smallest < smallest_before, smallest, 1e300)),
          highest = max(largest), highest_seen = max(iff({is_exact} or largest > largest_before, largest, -1e300))
          by grouping
        | sort by {size} desc, grouping asc"""


def _gain_course(instrument: Instrument, keyed: str, buckets: Buckets) -> str:
    columns = [f"{name}_{part}" for name in ("amount", "events") for part in ("first", "last", "gain")]
    return f"""{_gains(instrument, keyed, _by_bucket(buckets))}
        | summarize members = count(), began = min(began), ended = max(ended),
          {", ".join(f"{column} = sum({column})" for column in columns)} by grouping, bucket
        | summarize points = {packed("bucket", "members", "tolong(began)", "tolong(ended)", *columns)} by grouping"""


def percentiles(instrument: Instrument, keyed: str) -> str:
    if instrument.kind is Kind.BUCKETS:
        return f"""{instrument.selection} {keyed}
            | summarize grown = otel_increase($raw) by grouping, edge = {BUCKET_EDGE}, series = tostring(metric_hash)
            | summarize grown = sum(iff(isfinite(grown), grown, 0.0)) by grouping, edge
            | summarize edges = {packed("edge", "grown")} by grouping"""
    ranks = ", ".join(f"p{rank} = otel_histogram_percentile($raw, {rank})" for rank in PERCENTILES)
    return f"{instrument.selection} {keyed} | summarize {ranks} by grouping"


def last_distributions(instrument: Instrument, keyed: str) -> str:
    """The newest point's buckets, or a summary's quantiles. Each is in a list of its own, empty if it is absent."""
    return f"""{instrument.selection} {keyed}
        | extend distribution = strcat('[[', tostring(explicit_bounds), '],[', tostring(bucket_counts), '],[',
          tostring(quantile_values), ']]')
        | summarize arg_max(timestamp, distribution) by grouping"""


def labels(instrument: Instrument, keyed: str) -> str:
    return f"""{_points(instrument, keyed)}
        | summarize sender = take_any({OWNER}), labels = take_any(tostring(attributes)),
          origin = take_any(tostring(resource)) by grouping"""


def label_keys(metric: str) -> str:
    return (
        f"| where metric_name == {literal(metric)} | project own = bag_keys(attributes), senders = bag_keys(resource)"
    )


def _place(moment: str, buckets: Buckets) -> str:
    """In buckets from the start, as a real number."""
    return f"({moment} - {time_literal(buckets.start)}) / {buckets.length // MILLISECOND}ms"


def _by_bucket(buckets: Buckets) -> str:
    return f", bucket = tolong({_place('timestamp', buckets)})"
