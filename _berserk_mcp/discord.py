"""Posting to Discord, through a webhook or through a relay that holds the bot's token."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import __version__
from .core.context import Context
from .core.results import Json
from .core.settings import Settings
from .core.terminal import printable
from .core.wording import clipped
from .web import Endpoint, WebError, call

_TIMEOUT = 10
_WEBHOOK_LIMIT, _RELAY_LIMIT = 2000, 3800
_DEFAULT_RELAY = "http://127.0.0.1:8765/alert"


class Channel(NamedTuple):
    endpoint: Endpoint
    is_relay: bool

    def send(self, ctx: Context, lines: Sequence[str]) -> Iterator[int]:
        """Post the lines in as few messages as fit. After each, yield how many lines have arrived whole."""
        lines = [ctx.redact(line) for line in lines]
        if self.is_relay:  # it cannot be told to turn mentions off, so they are broken with a zero-width space
            lines = [line.replace("@", "@\u200b") for line in lines]
        for text, whole in _messages(lines, _RELAY_LIMIT if self.is_relay else _WEBHOOK_LIMIT):
            if text.strip():
                call(ctx, self.endpoint, self._payload(text))
            yield whole

    def _payload(self, text: str) -> Json:
        return {"text": text} if self.is_relay else {"content": text, "allowed_mentions": {"parse": []}}


def channel(settings: Settings) -> Channel | None:
    """The webhook if one is set, or else the relay if its secret is."""
    variables = settings.variables
    if url := variables.text("BERSERK_DISCORD_WEBHOOK_URL"):
        # Without `wait`, Discord answers before it has stored the message. It refuses urllib's User-Agent.
        url += ("&" if "?" in url else "?") + "wait=true"
        headers = {"User-Agent": f"DiscordBot (berserk-mcp, {__version__})"}
        return Channel(Endpoint("Discord", url, headers, _TIMEOUT), is_relay=False)
    if secret := variables.text("BERSERK_DISCORD_ALERT_SECRET"):
        url = variables.text("BERSERK_DISCORD_ALERT_URL", _DEFAULT_RELAY)
        return Channel(Endpoint("the Discord relay", url, {"X-Auth-Token": secret}, _TIMEOUT), is_relay=True)
    return None


def post(ctx: Context, text: str) -> bool:
    """Post Markdown, redacted and with mentions off. False if Discord is not set up; a WebError if it fails."""
    destination = channel(ctx.settings)
    if not destination:
        return False
    try:
        list(destination.send(ctx, ctx.redact(text).split("\n")))  # whole first: a secret can span lines
    except WebError as error:
        raise WebError(f"Cannot post to {destination.endpoint.name}: {error}.") from None
    return True


def verbatim(ctx: Context, text: str, most: int = 200) -> str:
    """Outside text as inline code, in which Discord reads no markup, link or mention."""
    line = printable(" ".join(ctx.redact(text).split())).replace("`", "'")
    return f"`{clipped(line, most) or ' '}`"


def _messages(lines: Sequence[str], limit: int) -> Iterator[tuple[str, int]]:
    """Each message, and how many lines are complete with it. Only a line that is too long by itself is broken."""
    waiting: list[str] = []
    size = 0
    for number, line in enumerate(lines):
        if waiting and size + _width(line) > limit:
            yield "\n".join(waiting), number
            waiting, size = [], 0
        while _width(line[: limit + 1]) > limit:
            fits = limit if _width(line[:limit]) == limit else limit // 2
            yield line[:fits], number
            line = line[fits:]
        waiting.append(line)
        size += _width(line) + 1
    if waiting:
        yield "\n".join(waiting), len(lines)


def _width(text: str) -> int:
    """In UTF-16 units, the stricter way to count: most emoji take two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
