"""A log file as bytes and then as text: compression, encoding, and the limits on both."""

from __future__ import annotations

import codecs
import importlib
import io
import json
import os
import re
from typing import Any

from .formats.records import MAX_DOCUMENT, MIB, Unreadable

EDGE_BYTES = 1024  # this much of its start, and of what was read last, identifies a file under any name
MAX_EXPANSION = 250  # logs shrink 5 to 50 times
# A program that repeats one message shrinks further, so up to this size any expansion is allowed.
FREE_BYTES, FREE_LINES = 256 * MIB, 3_000_000
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\x00": "lzma"}
_BINARY_STARTS = (b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"%PDF-")  # zip, zstd and PDF can begin with much text
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")


class LogFile:
    """Gives a file's bytes, decompressed. Damage ends the bytes early and is named in `damage`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.damage: str | None = None
        self.offset = self._lines = 0
        self._raw = open(path, "rb")  # noqa: SIM115 - closed by close()
        try:
            status = os.fstat(self._raw.fileno())
            self.size, self.modified = status.st_size, status.st_mtime_ns
            start = self._raw.read(8)
            self._compression = next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)
            self.rewind()
            self.head = self.read(EDGE_BYTES)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._raw.close()

    def rewind(self) -> None:
        self._raw.seek(0)
        self.offset, self._lines, self.damage = 0, 0, None
        try:
            module = importlib.import_module(self._compression) if self._compression else None
        except ImportError as error:
            raise Unreadable(f"this Python has no {self._compression} module") from error
        self._bytes: Any = module.open(self._raw) if module else self._raw

    def read(self, size: int) -> bytes:
        pieces = []
        while size > 0 and not self.damage and (piece := self._read_piece(size)):
            pieces.append(piece)
            size -= len(piece)
            self.offset += len(piece)
        if (self.offset > FREE_BYTES or self._lines > FREE_LINES) and self._expansion() > MAX_EXPANSION:
            raise Unreadable(f"expands more than {MAX_EXPANSION} times; decompress it yourself if it is a log")
        return b"".join(pieces)

    def bytes_before(self, offset: int) -> bytes | None:
        """Move to `offset` and return the bytes that lead up to it, or None if the file is shorter."""
        start = max(0, offset - EDGE_BYTES)
        self.rewind()
        if not self._compression:
            self.offset = self._raw.seek(start)
        while self.offset < start and self.read(min(MIB, start - self.offset)):
            pass
        edge = self.read(offset - start)
        return edge if self.offset == offset else None

    def length(self) -> int:
        while self._compression and self.read(MIB):
            pass
        return self.offset if self._compression else self.size

    def share_read(self) -> float:
        return min(1.0, self._raw.tell() / max(1, self.size))

    def text_encoding(self, chosen: str | None) -> str:
        """Name the encoding, having made sure that the file is text and no decompression bomb."""
        if self.damage and not self.head:
            raise Unreadable(self.damage)
        detected = json.detect_encoding(self.head)
        encoding = chosen if chosen and detected == "utf-8" else detected
        text = codecs.getincrementaldecoder(encoding)("replace").decode(self.head)
        if self.head.startswith(_BINARY_STARTS) or len(_CONTROLS.findall(text)) > 1 + len(text) // 25:
            raise Unreadable("binary")
        if len(text) > 100 and detected != "utf-8" and not re.search(r"[ \n,]", text):
            raise Unreadable("binary")  # zero bytes at the start made it look like UTF-16
        while self._compression and self.read(8 * MIB) and self._expansion() > MAX_EXPANSION / 5:
            pass  # finds a bomb before any time goes into parsing it
        self.rewind()
        return encoding

    def _expansion(self) -> float:
        return self.offset / max(1, self._raw.tell())

    def _read_piece(self, size: int) -> bytes:
        if not self._compression:
            return self._raw.read(size)
        try:
            piece: bytes = self._bytes.read1(size)
        except Exception as error:  # each compression module has error classes of its own
            self.damage = f"broken {self._compression} data: {error}"
            return b""
        self._lines += piece.count(b"\n")
        return piece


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
        text = self._decoder.decode(data).replace("\0", "")  # a crash leaves runs of zero bytes in a log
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
