"""The KQL that turns lines into tries: first one row for each line, then totals or a course for each source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.clock_queries import on_the_clock
from ..core.queries import IS_LOG, SERVICE, one_of
from ..core.windows import MINUTE, SECOND, Window
from ..core.zones import Zone
from ..logs.event_ids import EVENT_KEY
from ..telemetry.fields import captured, first_of, matches
from ..telemetry.places import MESSAGE, has_any
from ..telemetry.queries import SEPARATOR
from . import login_lines, windows_events
from .lines import HEADER, LINE, OPENING, WHOLE_RECORD, has_hints, message_of, repeats
from .login_lines import FORMS, Door, Fields, Form, Witness
from .selection import Selection

MANY_FAILURES = 6  # in a row. A person gives up or is locked out after five.
_FINEST_OFFSET = 15 * MINUTE  # of any zone from UTC, so a step of this length lies within one hour
_MOST_NAMES = 20  # in a list of accounts or services

_SEEN = "first_seen = min(first_seen), last_seen = max(last_seen)"
_SUMS = "own = sum(own), pam = sum(pam), audit = sum(audit), own_ok = sum(own_ok), audit_ok = sum(audit_ok)"
_MOST_FAILURES = "case(own >= pam and own >= audit, own, pam >= audit, pam, audit)"

_Key = TypeVar("_Key")

# The values of the column `form`: a place in FORMS, a Windows event's id, or one of these.
_NO_FORM, _FAILED, _SUCCEEDED = -1, 100, 101
_WINDOWS_FORMS = {
    4625: Form("", "", Fields(), failures=1),
    4624: Form("", "", Fields(), successes=1),
    4771: Form("", "", Fields(), failures=1, witness=Witness.AUDIT),  # a domain controller's view of the same try
}
_ALL_FORMS = {
    **dict(enumerate(FORMS)),
    _FAILED: Form("", "", Fields(door=Door.APPLICATION), failures=1),
    _SUCCEEDED: Form("", "", Fields(door=Door.APPLICATION), successes=1),
    **_WINDOWS_FORMS,
}
_IS_WINDOWS, _IS_APPLICATION = f"form > {_SUCCEEDED}", f"form in ({_FAILED}, {_SUCCEEDED})"
_WINDOWS_HINTS = (*map(str, _WINDOWS_FORMS), "An account ")
_APPLICATION_HINTS = ("auth", "log", "sign", "passw", "credential", "user.session")

_IP = r"(?:\d{1,3}\.){3}\d{1,3}|(?:[0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}|[0-9a-fA-F:]*::[0-9a-fA-F][0-9a-fA-F:.]*"
_CLIENT_KEYS = (
    r"(?:\b|_)(?:ip|(?:client|remote|source|src|peer)[ ._-]?(?:ip|addr|host)?(?:[._]?address)?|ip.?addr(?:ess)?)"
)
_NAMED_CLIENT = rf"(?i){_CLIENT_KEYS}[\x22\x27\\:= \[/]{{1,6}}({_IP})"
# The last, since a name that the client chose comes first.
_SPOKEN_CLIENT = rf"^.*(?:(?:from|\bfor|attempt\.) [\x22\x27\[/]?|[\[|])({_IP})"
_USER_KEYS = r"\b(?:user(?:[ ._]?name)?|uname|account|email|principal(?:Name)?|login|actor\.alternateId)"
_ACCOUNT = r"([^\s\x22\x27\\,;()\[\]{}<>]+)"
_NAMED_USERS = (
    rf"(?i){_USER_KEYS}\\?\x22?(?:=|: ?)\\?[\x22\x27]?{_ACCOUNT}",
    rf"(?i)\b(?:for user|for|as|failed:) [\x22\x27]?{_ACCOUNT}[\x22\x27]? (?:from|failed|\(Remote)",
    rf"(?i)\buser [\x22\x27]?{_ACCOUNT}[\x22\x27]? (?:from|logged|failed|signed)",
    rf"(?i)\buser[._]?id\\?\x22?(?:=|: ?)\\?[\x22\x27]?{_ACCOUNT}",
)


def _text_for(form: Form) -> str:
    return "message" if form.pattern.startswith("^") else "line"


def _is(form: Form) -> str:
    tests = [has_any("line", [form.hint]), matches(_text_for(form), form.pattern), form.condition]
    return " and ".join(filter(None, tests))


def _forms_by(key: Callable[[Form], _Key]) -> dict[_Key, str]:
    """Each key, with the KQL that is true of its forms' lines. The commonest forms come first."""
    numbers: dict[_Key, list[str]] = defaultdict(list)
    for number, form in _ALL_FORMS.items():
        numbers[key(form)].append(str(number))
    return {each: f"form in ({', '.join(listed)})" for each, listed in numbers.items()}


def _sought(field: Callable[[Fields], str]) -> str:
    """Branches of a `case`, which take a field from each form that has it."""
    places = _forms_by(lambda form: (field(form.fields), _text_for(form)))
    return ", ".join(f"{test}, {captured(pattern, text)}" for (pattern, text), test in places.items() if pattern)


def _by_form(value: Callable[[Form], int | str]) -> str:
    """A value that the line's form has."""
    tests = _forms_by(value)
    usual = max(tests, key=lambda each: len(tests[each]))
    return f"case({', '.join(f'{test}, {each!r}' for each, test in tests.items() if each != usual)}, {usual!r})"


_FAILURES, _SUCCESSES = _by_form(lambda form: form.failures), _by_form(lambda form: form.successes)
_MAY_BE_A_LOGIN = has_hints(login_lines.BODY_HINTS, login_lines.FIELD_HINTS)


def _application_form(text: str) -> str:
    """`text` is in lower case."""
    return f"""case({matches(text, login_lines.NOT_A_LOGIN)}, {_NO_FORM},
        {matches(text, login_lines.FAILED_PHRASE)}, {_FAILED},
        {matches(text, login_lines.SUCCEEDED_PHRASE)}, {_SUCCEEDED},
        not({matches(text, login_lines.NAMED_EVENT)}), {_NO_FORM},
        {matches(text, login_lines.FAILED_OUTCOME)}, {_FAILED},
        {matches(text, login_lines.SUCCEEDED_OUTCOME)}, {_SUCCEEDED}, {_NO_FORM})"""


def _alike(only: str, moment: str) -> str:
    """Records that may be logins. Those that say the same in one `moment` are one row, and are read only once."""
    kept = {
        "whole": WHOLE_RECORD,
        "level": "tostring(severity_text)",
        "pid": first_of("pid"),
        "prefix": first_of("session", "context"),
    }
    return f"""
        | where {IS_LOG} and {_MAY_BE_A_LOGIN}
        {only}
        | extend gist = {captured(HEADER + login_lines.SSH_GIST, LINE)}
        | summarize lines = count(), first_seen = min(timestamp), last_seen = max(timestamp)
          by service = {SERVICE}, moment = {moment}, line = iff(isempty(gist), {LINE}, gist),
          {", ".join(f"{name} = iff(isempty(gist), {kql}, '')" for name, kql in kept.items())}"""


def _line_by_line(only: str, moment: str = "''") -> str:
    """Each line of a login, with its `form`, `user`, `client` and `times`."""
    forms = ", ".join(f"{_is(form)}, {number}" for number, form in enumerate(FORMS))
    event = f"tolong(iff({has_any('whole', _WINDOWS_HINTS)}, {windows_events.event_id('whole')}, ''))"
    in_words = f"iff({has_any('whole', _APPLICATION_HINTS)}, {_application_form('tolower(whole)')}, {_NO_FORM})"
    named_user = ", ".join(captured(pattern, "whole") for pattern in _NAMED_USERS)
    # PostgreSQL's prefix is in the raw line, or else in what the loader made of it.
    prefix = f"coalesce(prefix, {captured('^(.*?)(?:FATAL|LOG)[:,]', 'line')})"
    in_prefix = captured(rf"(?:^|[ =:,\[\x22])({_IP})(?:$|[ (:,\]])", prefix)
    return f"""{_alike(only, moment)}
        | extend message = {message_of("line")}, whole = coalesce(whole, line)
        | extend form = case({forms}, coalesce({event}, {in_words}))
        | where form between (0 .. {_SUCCEEDED}) or form in ({", ".join(map(str, _WINDOWS_FORMS))})
        | extend user = case({_sought(lambda fields: fields.user)},
          {_IS_WINDOWS}, tolower({windows_events.target("whole")}), coalesce({named_user})),
          client = iff({_IS_WINDOWS}, {windows_events.source_address("whole")},
          coalesce(case({_sought(lambda fields: fields.client)}, ''), {in_prefix},
          {captured(_NAMED_CLIENT, "whole")}, {captured(_SPOKEN_CLIENT, "line")})),
          times = lines * {repeats("line")} * tolong(case({_sought(lambda fields: fields.times)}, '1'))
        | where iff(form == 4624, not({windows_events.is_windows_own("user")}
          or {windows_events.is_second_token("whole")}), not({_IS_APPLICATION} and isempty(client)))
        | where not({_IS_APPLICATION} and service contains '{login_lines.LOG_WATCHER}')"""


def _wanted(selection: Selection) -> str:
    """The filters on `client` and `user`."""
    columns = {"client_ip": "client", "user": "user"}
    tests = [(matches(columns[each.field], each.pattern), each.is_negated) for each in selection.wanted]
    return " ".join(f"| where not({test})" if is_negated else f"| where {test}" for test, is_negated in tests)


def _tries(selection: Selection, step: int = 0) -> str:
    """Groups of lines within a `step`, each with its `source`, `user`, `witness`, `failures` and `successes`."""
    # PostgreSQL names the client in one line and the outcome in a later one of the same process.
    process = "coalesce(pid, " + captured(r"\[(\d+)\]", "line") + ")"
    needs_partner = "(line contains 'connection received' or (isempty(client) and door == 'database'))"
    # Two phrases of one application may tell of one try.
    phrase = captured(login_lines.FAILED_PHRASE, "tolower(line)")
    moment = f"tostring(bin(timestamp, {step // SECOND}s))" if step else "''"
    return f"""{_line_by_line(selection.records, moment)}
        | extend door = {_by_form(lambda form: form.fields.door.value)}
        | extend process = iff({needs_partner}, {process}, '')
        | summarize failures = sum(times * {_FAILURES}), successes = sum(times * {_SUCCESSES}),
          first_seen = min(first_seen), last_seen = max(last_seen), user = max(user), client = max(client)
          by service, door, process, is_success = iff(isempty(process), {_SUCCESSES}, 0),
          witness = iff(form == {_FAILED}, {phrase}, {_by_form(lambda form: form.witness.value)}),
          apart = iff(isempty(process), strcat(client, ' ', user, moment), tostring(bin(first_seen, 10m)))
        | where failures != 0 or successes != 0
        | extend client = case(client in ('-', '[local]'), '', client contains '::ffff:', substring(client, 7), client),
          user = iff(user in ('-', '?'), '', user)
        {_wanted(selection)}
        | extend source = iff(isempty(client), strcat(' ', service), client)"""


def _by_source_and_user(selection: Selection) -> str:
    """Failures by the program's `own` lines, by `pam` and by `audit`; the most of those is `tried`. Successes too."""
    by_client = (Witness.PAM.value, Witness.AUDIT.value)
    is_pam, is_audit = (f"witness == '{witness}'" for witness in by_client)
    is_offer = f"witness == '{Witness.KEY_OFFER.value}'"
    is_own = f"not({one_of('witness', (*by_client, Witness.KEY_OFFER.value))})"
    return f"""{_tries(selection)}
        | summarize failures = sum(failures), successes = sum(successes), {_SEEN}, door = max(door),
          service = max(service) by source, user, witness
        | summarize own = max(iff({is_own}, failures, 0)), pam = sum(iff({is_pam}, failures, 0)),
          audit = sum(iff({is_audit}, failures, 0)), own_ok = max(iff({is_own}, successes, 0)),
          audit_ok = sum(iff({is_audit}, successes, 0)), offers = sum(iff({is_offer}, failures, 0)),
          tried = max(iff({is_offer}, 0, failures)), got_in = max(successes), {_SEEN},
          door = max(door), service = coalesce(max(iff({is_own}, service, '')), max(service)) by source, user
        | extend offers = iff(tried > 0 or got_in > 0, 0, offers)
        | extend own = own + offers, tried = tried + offers"""


def totals_by_user(selection: Selection) -> str:
    """One row for each account that a line names. Those that someone got into come first."""
    return f"""{_by_source_and_user(selection)}
        | where isnotempty(user)
        | extend is_own = own > 0 or own_ok > 0
        | summarize {_SUMS}, own_sources = countif(is_own), all_sources = count(), {_SEEN},
          entered_from = make_set(iff(got_in > 0, source, ''), {_MOST_NAMES}) by user
        | extend most = {_MOST_FAILURES}, was_entered = iff(own_ok + audit_ok > 0, 1, 0),
          sources = iff(own >= pam and own >= audit and own_sources > 0, own_sources, all_sources)
        | sort by was_entered desc, most desc, user asc"""


def totals(selection: Selection) -> str:
    """One row for each client, and one for each service whose lines name none."""
    return f"""{_by_source_and_user(selection)}
        | extend named = iff(isempty(user), 0, tried)
        | summarize {_SUMS}, entered_users = make_set(iff(got_in > 0, user, ''), {_MOST_NAMES}),
          users = countif(isnotempty(user)), refused_users = countif(named > 0 and got_in <= 0), arg_max(named, user),
          mixed_users = make_set(iff(tried > 0 and got_in > 0, user, ''), {_MOST_NAMES}), {_SEEN},
          doors = make_set(door), services = make_set(service, {_MOST_NAMES}) by source
        | extend most = {_MOST_FAILURES}
        | extend got_in_too = iff(most >= {MANY_FAILURES} and own_ok + audit_ok > 0, 1, 0)
        | sort by got_in_too desc, most desc, own_ok desc, source asc"""


def ssh_methods(selection: Selection) -> str:
    """How often each account was entered with each method, which only the SSH server's own line names."""
    only = f"| where {has_any(MESSAGE, ('Accepted ', ' auth succeeded'))} {selection.records}"
    of_openssh, of_dropbear = captured(r"^Accepted ([\w-]+)", "message"), captured(r"^(\w+) auth succeeded", "message")
    return f"""{_line_by_line(only)}
        | extend method = tolower(coalesce({of_openssh}, {of_dropbear}))
        | where isnotempty(method) and not({_IS_APPLICATION})
        {_wanted(selection)}
        | summarize logins = sum(times) by user, method
        | sort by logins desc, method asc"""


def successes_by_hour(selection: Selection, zone: Zone, window: Window) -> str:
    """For each hour of the zone's day and each account. `since_midnight` is the hour's start, in ticks."""
    return f"""{_tries(selection, _FINEST_OFFSET)}
        | where successes != 0
        | extend clock = {on_the_clock("first_seen", zone, window)}
        | extend since_midnight = tolong(bin(clock, 1h)) - tolong(bin(clock, 1d))
        | summarize successes = sum(successes), {_SEEN} by since_midnight, source, user, witness
        | summarize successes = max(successes), {_SEEN} by since_midnight, source, user
        | where successes > 0
        | summarize successes = sum(successes), {_SEEN}, sources = make_set(source, {_MOST_NAMES})
          by since_midnight, user
        | sort by successes asc, user asc"""


def courses(sources: Sequence[str], step: int, selection: Selection) -> str:
    """When these sources failed, and when they got in as whom."""
    cells = ("tolong(first_seen)", "tolong(last_seen)", "failures", "successes", "who")
    packed = f", '{SEPARATOR}', ".join(f"tostring({cell})" for cell in cells)
    return f"""{_tries(selection, step)}
        | where {one_of("source", sources)} and witness != '{Witness.KEY_OFFER.value}'
        | summarize failures = sum(failures), successes = sum(successes), first_seen = min(first_seen),
          last_seen = max(last_seen) by source, witness, bucket = bin(first_seen, {step // SECOND}s),
          who = iff(successes != 0, user, ''), is_success = iff(successes != 0, 1, 0)
        | summarize points = make_list(strcat({packed})) by source, witness"""


def lines_with(is_success: bool, client: str, only: str) -> str:
    """The `event_key` of the lines of successes, or of failures. Those that name the client come first."""
    is_its = has_any("client", [client])
    return f"""{_line_by_line(only, EVENT_KEY)}
        | where {_SUCCESSES if is_success else _FAILURES} > 0
        | project event_key = moment, is_its = iff({is_its}, 1, 0)
        | sort by is_its desc, event_key asc"""


def is_failed_login() -> str:
    """True of a log that tells of a failed login, at whatever level."""
    failing = [form for form in FORMS if form.failures > 0 and form.witness is not Witness.KEY_OFFER]
    at_start = "|".join(form.pattern.replace("|^", "|")[1:] for form in failing if _text_for(form) == "message")
    anywhere = "|".join(form.pattern for form in failing if _text_for(form) == "line")
    event = f"iff({has_any(WHOLE_RECORD, _WINDOWS_HINTS)}, {windows_events.event_id(WHOLE_RECORD)}, '')"
    return f"""({_MAY_BE_A_LOGIN}
        and ({matches(LINE, f"{OPENING}(?:{at_start})")} or {matches(LINE, anywhere)}
        or {event} in ('4625', '4771') or {_application_form(f"tolower({WHOLE_RECORD})")} == {_FAILED}))"""
