"""What a file's path says about the records in it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache

_EXTENSION = re.compile(r"\.(?:log|txt|out|jsonl?|ndjson|csv|tsv|clef|prom)$", re.IGNORECASE)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
# An hour or more of the time, with any zone, counter or process id after it.
_CLOCK = r"(?:[-_.T ]?\d+(?:[-_.:+hm]\d+)*(?:Z|s|UTC)?|-[AP]M)?"
_DAYS = (
    rf"{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}",
    rf"[0-3]\d[-_.][0-3]\d[-_.]{_YEAR}",
    rf"\d\d{_MONTH}{_DAY}(?=[-_.T]\d{{6}})",  # without the time after it, this may be any number
)
_DATE = rf"(?<!\d)(?:{'|'.join(_DAYS)}){_CLOCK}(?!\d)"
_LAST_DATE = re.compile(rf"(?:_r|[-_. ]*){_DATE}$")
_INNER_DATE = re.compile(rf"^{_DATE}[-_. ]+|[-_. ]+{_DATE}(?=[-_. ])")
_LAST_MARK = re.compile(
    r"(?:\.(?:gz|bz2|xz|zstd?|zip|lz4|z|bak|backup|\d{1,4}(?:\.current)?)|[-.]old|~"
    r"|(?:(?<=\.log)|(?<=_log)|(?<=\.out)|(?<=\.txt))[-_.](?:\d+|mon|tue|wed|thu|fri|sat|sun)"
    r"|[-_.]1\d{9}(?:\d{3}){0,3}"  # an epoch, from seconds to nanoseconds
    rf"|[-_.]20\d\d(?:[-_.]?{_MONTH}|[-_.]W?[0-5]\d)"  # a month or a week
    r"|(?:(?<=^u_ex)|(?<=^ex))\d{4,8}(?:_x)?"  # IIS
    r"|_r(?:current|\d{5})|\.restart-\d{4}"  # Rust's flexi_logger
    r")$",
    re.IGNORECASE,
)
_SUPERVISED = re.compile(r"@[0-9a-f]{24}\.[su]")  # what runit, s6 and daemontools rename `current` to
_ONLY_A_TIME = re.compile(rf"{_DATE}|1\d{{9}}(?:\d{{3}}){{0,3}}")
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+")  # a syslog server names its files after the senders
_CONTAINER_PATHS = (
    r"/pods/(?P<namespace>[^/_]+)_(?P<pod>[^/_]+)_[^/]+/(?P<container>[^/]+)/\d+\.log[^/]*$",
    r"/(?P<pod>[^/_]+)_(?P<namespace>[^/_]+)_(?P<container>[^/]+)-(?P<id>[0-9a-f]{64})\.log[^/]*$",
    r"/(?P<id>(?P<container>[0-9a-f]{12})[0-9a-f]{52})-json\.log[^/]*$",
)
_KEYS = {
    "container": ("service.name", "container.name"),
    "namespace": ("k8s.namespace.name",),
    "pod": ("k8s.pod.name",),
    "id": ("container.id",),
}
_WORD = re.compile(r"[^\W_]+")
_WILDCARD = re.compile(r"[*?[]")

# Words for a kind of log. They mean that after any name too, as in `haproxy-error`.
_KINDS = {"access", "error", "errors", "err", "out", "stdout", "stderr", "slow", "slowlog", "debug", "gc", "log"}
# Words that name no program by themselves, but may end the name of one, as in `auth-server`.
_VAGUE = {
    *("app", "application", "server", "service", "main", "default", "current", "latest", "logs", "logfile", "json"),
    *("output", "console", "combined", "all", "general", "query", "request", "requests", "ssl", "localhost"),
    *("info", "warn", "warning", "fatal", "exception", "exceptions", "production", "staging", "development"),
    *("mon", "tue", "wed", "thu", "fri", "sat", "sun"),
}
# Folders that say where logs are kept, and not whose they are.
_STORAGE = {"log", "logs", "logfiles", "pg_log", "var", "tmp", "data", "storage", "archive", "archived", "old"}
# Servers that are known by name, each with the names that its folder and its files go by.
_SERVERS = (
    ("nginx", "openresty"),
    ("apache2", "apache", "httpd"),
    ("haproxy",),
    ("caddy",),
    ("traefik",),
    ("squid",),
    ("tomcat", "catalina"),
    ("mysql", "mysqld", "mariadb", "mariadbd"),
    ("postgresql", "postgres", "pgsql"),
    ("mongodb", "mongod", "mongo"),
    ("redis", "valkey"),
    ("rabbitmq", "rabbit"),
    ("elasticsearch", "opensearch"),
    ("kafka",),
)
_NAMES_OF_SERVER = {name: names for names in _SERVERS for name in names}
# Logs whose names do not say which program they belong to, after the folder or the word that does.
_OWN_LOGS = {"apt": ("history", "term"), "zypp": ("history",), "dnf": ("rpm", "librepo", "plugin")}


def base_name(path: str) -> str:
    """The file's name without extensions and marks of rotation: `haproxy.log.2.gz` gives `haproxy`."""
    return _split(os.path.basename(path))[0]


def live_name(path: str) -> str:
    """The file's name without marks of rotation: `haproxy.log.2.gz` gives `haproxy.log`."""
    return "".join(_split(os.path.basename(path)))


def is_rotation_of(path: str, log: str) -> bool:
    """True of `app.log.1` and `app-2026-03-01.gz` for `app.log`, and not of `app.json` or `app.out.1`."""
    name = live_name(path)
    return name != os.path.basename(path) and name in (os.path.basename(log), base_name(log))


@cache
def _split(name: str) -> tuple[str, str]:
    """The base name and the extensions."""
    extensions = ""
    while not _ADDRESS.fullmatch(name) and not _ONLY_A_TIME.fullmatch(name):
        if (extension := _EXTENSION.search(name)) and extension.start():
            name, extensions = name[: extension.start()], extension[0] + extensions
            continue
        unmarked = (mark.sub("", name, count=1) for mark in (_LAST_DATE, _LAST_MARK, _INNER_DATE))
        shorter = next((each for each in unmarked if each not in ("", name)), None)
        if shorter is None:
            break
        name = shorter
    return ("current" if _SUPERVISED.fullmatch(name) else name), extensions


def resource_from_path(path: str, given: Sequence[str] = ()) -> dict[str, str]:
    """`given` are the files, folders and globs that the user named, as absolute paths."""
    for pattern in _CONTAINER_PATHS:
        if match := re.search(pattern, path.replace(os.sep, "/")):
            return {key: value for part, value in match.groupdict().items() for key in _KEYS[part]}
    name = base_name(path)
    root = _root_of(path, given)
    if _ONLY_A_TIME.fullmatch(name) and any(each != path for each in given):  # else each day would be a service
        owner = _owner(path, root, given) if root else None
        return {"service.name": owner or os.path.basename(os.path.dirname(path)) or name}
    if root is None or _ADDRESS.fullmatch(name):
        return {"service.name": name}
    service = _program(name, _owner(path, root, given))
    return {"service.name": name} if service == name else {"service.name": service, "log.name": name}


def _root_of(path: str, given: Sequence[str]) -> str | None:
    """The outermost folder that was searched to find the file. None for a file that the user named."""
    if path in given:
        return None
    roots = [each for each in given if _is_inside(path, each)]
    for pattern in given:
        if _WILDCARD.search(pattern):
            fixed = os.path.dirname(_WILDCARD.split(pattern)[0])
            # Like the shell, `logs/*` names the files in logs. Those further down are found in folders.
            if _is_inside(os.path.dirname(path), fixed):
                roots.append(fixed)
    return min(roots, key=len, default=None)


def _is_inside(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _owner(path: str, root: str, given: Sequence[str]) -> str | None:
    """The name of the nearest folder that says whose logs it holds."""
    folder = os.path.dirname(path)
    while (name := os.path.basename(folder)) and (name.lower() in _STORAGE or not any(map(str.isalpha, name))):
        folder = os.path.dirname(folder)
    if _is_inside(folder, root) or name.lower() in _NAMES_OF_SERVER:
        return name or None
    # The folder that the user named may be Downloads or a ticket's number, so it needs a sign of being a program's.
    among_logs = os.path.basename(os.path.dirname(folder)).lower() in ("log", "logs")
    tells_apart = any(not _is_inside(os.path.join(each, ""), folder) and os.path.isdir(each) for each in given)
    return name if name and (among_logs or tells_apart) else None


def _program(name: str, owner: str | None) -> str:
    """The program that writes the file of this name in the owner's folder."""
    words = _words(name)
    if all(map(_names_nothing, words)):
        return owner or name
    if owner and name in _OWN_LOGS.get(owner, ()):
        return owner
    if words[-1] in _OWN_LOGS.get(words[0], ()):
        return words[0]
    if owner:
        server_names = _NAMES_OF_SERVER.get(owner.lower(), ())
        if any(_is_log_of(words, _words(program)) for program in (owner, *server_names)):
            return owner
        if server_names and words[-1] in _KINDS:  # a virtual host's log, or one that is named after the machine
            return owner
    # `redis-1` beside `redis-2`, in a folder that is not theirs, are names that someone chose.
    if words[0] in _NAMES_OF_SERVER and _is_log_of(words, words[:1]) and not words[-1].isdigit():
        return name[: len(words[0])]
    return _without_kind(name)


def _is_log_of(words: list[str], program: list[str]) -> bool:
    """True of `redis-server` and `postgresql-15-main`. Not of `shop-worker`, which is another program than `shop`."""
    rest = words[len(program) :]
    if words[: len(program)] != program:
        return False
    return all(map(_names_nothing, rest)) or (words[0] in _NAMES_OF_SERVER and rest[0].isdigit())


def _without_kind(name: str) -> str:
    """`api-error` and `api-out-0` give `api`."""
    words = list(_WORD.finditer(name))
    for before, word in zip(words, words[1:]):
        if word[0].lower() in _KINDS and all(map(_names_nothing, _words(name[word.end() :]))):
            return name[: before.end()]
    return name


def _words(name: str) -> list[str]:
    return _WORD.findall(name.lower())


def _names_nothing(word: str) -> bool:
    return word in _KINDS or word in _VAGUE or word.isdigit()
