"""Addresses and URLs. What cannot be read as one gives null."""

from __future__ import annotations

from ipaddress import IPv4Network
from urllib.parse import parse_qsl, urlsplit

from .dynamic import encode

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")  # Python's is_private also takes in loopback and more


def is_in_range(address: str, network: str) -> bool | None:
    try:
        return IPv4Network(address, strict=False).subnet_of(IPv4Network(network, strict=False))
    except ValueError:
        return None


def is_private(address: str) -> bool | None:
    inside = [is_in_range(address, network) for network in _PRIVATE]
    return None if None in inside else any(inside)


def parse_url(text: str) -> object:
    try:
        url = urlsplit(text)
        parts = {"Scheme": url.scheme, "Host": url.hostname, "Port": url.port, "Path": url.path}
    except ValueError:
        return None
    parts.update(Username=url.username, Password=url.password)
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    texts = {name: str(part or "") for name, part in parts.items()}
    return encode({**texts, "Query Parameters": query, "Fragment": url.fragment})
