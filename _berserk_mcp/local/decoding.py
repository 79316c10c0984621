"""A file's bytes as whole lines of text, in steps that a later run can carry on from."""

from __future__ import annotations

import codecs
import io
from typing import Any

from .formats.records import MAX_DOCUMENT


class LineDecoder:
    """Turns bytes into whole lines that end in a line feed. Its state can be saved between runs."""

    def __init__(self, encoding: str, saved: list[Any] | None) -> None:
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
        self._partial: list[str] = []
        self._partial_length = self.replaced = 0
        if saved:
            undecoded, flags, partial, self.replaced = saved
            self._decoder.setstate((bytes.fromhex(undecoded), flags))
            self._keep(partial)

    def save(self) -> list[Any]:
        undecoded, flags = self._decoder.getstate()
        return [undecoded.hex(), flags, "".join(self._partial), self.replaced]

    def lines(self, data: bytes) -> str:
        text = self._decoder.decode(data)
        if "\0" in text:  # a crash leaves runs of zero bytes in a log
            text = text.replace("\0", "")
        self.replaced += text.count("\ufffd")
        first, last = text.find("\n"), text.rfind("\n") + 1
        if first < 0:
            self._keep(text)
            return ""
        self._keep(text[:first])
        whole = "".join([*self._partial, text[first:last]])
        self._partial, self._partial_length = [], 0
        self._keep(text[last:])
        return whole

    def rest(self) -> str:
        """The last line, if it has no line end yet."""
        return "".join(self._partial) + "\n" if self._partial_length else ""

    def _keep(self, text: str) -> None:
        # One character past the limit, so that a reader can tell that the line was longer.
        if text := text[: MAX_DOCUMENT + 1 - self._partial_length]:
            self._partial.append(text)
            self._partial_length += len(text)
