"""What a file's path says about the records in it."""

from __future__ import annotations

import os
import re

_ROTATION = re.compile(
    r"(?:\.(?:gz|bz2|xz|log|txt|out|jsonl?|ndjson|csv|tsv|clef|old|\d{1,4})"
    r"|[-_.]?(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T][-\d.]*\d)?)$",
    re.IGNORECASE,
)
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


def base_name(path: str) -> str:
    """The file's name without extensions and marks of rotation: `haproxy.log.2.gz` gives `haproxy`."""
    name = os.path.basename(path)
    while (shorter := _ROTATION.sub("", name)) and shorter != name and not _ADDRESS.fullmatch(name):
        name = shorter
    return name


def resource_from_path(path: str) -> dict[str, str]:
    for pattern in _CONTAINER_PATHS:
        if match := re.search(pattern, path.replace(os.sep, "/")):
            return {key: value for part, value in match.groupdict().items() for key in _KEYS[part]}
    return {"service.name": base_name(path)}
