"""A log file as bytes and then as text: compression, encoding, and the limits on both."""

from __future__ import annotations

import codecs
import importlib
import json
import os
import re
from types import ModuleType
from typing import IO, Any, NamedTuple

from .formats.otlp_protobuf import as_json_lines, is_otlp_protobuf
from .formats.records import MIB, Unreadable
from .listing import mark_of

EDGE_BYTES = 1024  # this much of its start, and of what was read last, identifies a file under any name
MAX_EXPANSION = 250  # logs shrink 5 to 50 times
# A program that repeats one message shrinks further, so up to this size any expansion is allowed.
FREE_BYTES, FREE_LINES = 256 * MIB, 3_000_000
BINARY = "binary"
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](?:1AY|\x17rE)": "bz2",  # a block, or the end of an empty file
    rb"\xfd7zXZ\x00": "lzma",
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": "compression.zstd",  # pzstd opens with a frame to be skipped
}
# Files that can begin with much text, or whose records can be had in another way.
_NOT_TEXT = {
    rb"%PDF-": BINARY,
    rb"PK\x03\x04": "a zip; if it holds logs, give it a name that ends in .zip",
    rb"(?s).{257}ustar[ \0]": "a tar archive; unpack it first",
    rb"LPKSHHRH": "systemd's binary journal; export it with journalctl -o json",
    rb"ElfFile\0": "a binary Windows event log; export it with wevtutil qe FILE /lf /f:xml",
}
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_HOLE = bytes(4)  # no text opens with as many zero bytes, even in UTF-32


class Stored(NamedTuple):
    """A file as it lies on the disk, or in a zip."""

    raw: IO[bytes]
    size: int
    modified: int
    mark: str
    zipped_size: int | None = None


class Allowance:
    """What has been unpacked towards FREE_BYTES and FREE_LINES. The members of a zip share one."""

    def __init__(self) -> None:
        self.bytes = self.lines = 0

    def is_spent(self) -> bool:
        return self.bytes > FREE_BYTES or self.lines > FREE_LINES


class LogFile:
    """Gives a file's bytes, decompressed. Damage ends the bytes early and is named in `damage`.

    After copytruncate, a program that did not open its log to append writes on at its old place, and so leaves a hole
    of zero bytes at the start. The bytes, and all offsets, begin after that.
    """

    def __init__(self, path: str, stored: Stored, allowance: Allowance) -> None:
        self.path = path
        self.size, self.modified, self.mark = stored.size, stored.modified, stored.mark
        self._raw, self._zipped_size = stored.raw, stored.zipped_size
        self._allowance = allowance
        self.damage: str | None = None
        self.offset = self._hole = self._counted = 0
        self._compression: str | None = None
        self._is_protobuf = False
        try:
            self._go_to_start()
            start = self.read(8)
            self._compression = next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)
            self.head = self._read_head()
            if is_otlp_protobuf(self.head):
                self._is_protobuf = True
                self.head = self._read_head()
            elif self.head.startswith(_HOLE):
                self._hole = self._measure_hole()
                self.head = self._read_head()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, path: str) -> LogFile:
        raw = open(path, "rb")  # noqa: SIM115 - closed by close()
        status = os.fstat(raw.fileno())
        return cls(path, Stored(raw, status.st_size, status.st_mtime_ns, mark_of(status)), Allowance())

    def close(self) -> None:
        self._raw.close()

    def rewind(self) -> None:
        self._go_to_start()
        self._skip_to(0)

    def read(self, size: int) -> bytes:
        pieces = []
        while size > 0 and not self.damage and (piece := self._read_piece(size)):
            pieces.append(piece)
            size -= len(piece)
            self.offset += len(piece)
        if self._allowance.is_spent() and self._expansion() > MAX_EXPANSION:
            raise Unreadable(f"expands more than {MAX_EXPANSION} times; decompress it yourself if it is a log")
        return b"".join(pieces)

    def bytes_before(self, offset: int) -> bytes | None:
        """Move to `offset` and return the bytes that lead up to it, or None if the file is shorter."""
        start = max(0, offset - EDGE_BYTES)
        self._go_to_start()
        self._skip_to(start)
        edge = self.read(offset - start)
        return edge if self.offset == offset else None

    def length(self) -> int:
        if not self._packing():
            return self.size - self._hole
        while self.read(MIB):
            pass
        return self.offset

    def share_read(self) -> float:
        return min(1.0, self._raw.tell() / max(1, self.size))

    def text_encoding(self, chosen: str | None) -> str:
        """Name the encoding, having made sure that the file is text and no decompression bomb."""
        is_a_scrap = len(self._read_head()) < EDGE_BYTES and b"\n" not in self.head
        if self.damage and is_a_scrap:
            raise Unreadable(self.damage)
        for magic, reason in _NOT_TEXT.items():
            if re.match(magic, self.head):
                raise Unreadable(reason)
        detected = json.detect_encoding(self.head)
        encoding = chosen if chosen and detected == "utf-8" else detected
        text = codecs.getincrementaldecoder(encoding)("replace").decode(self.head)
        before, _, after = text.partition("\0")
        # A crash, or a logger that sets room aside, leaves zeros after some lines.
        if re.search(r"\w\w[ :].*\n", before):
            text = before + after.lstrip("\0")
        if len(_CONTROLS.findall(text)) > 1 + len(text) // 25 or (self._hole and is_a_scrap):
            raise Unreadable(BINARY)
        if len(text) > 100 and detected != "utf-8" and not re.search(r"[ \n,]", text):
            raise Unreadable(BINARY)  # zero bytes at the start made it look like UTF-16
        while self._packing() and self.read(8 * MIB) and self._expansion() > MAX_EXPANSION / 5:
            pass  # finds a bomb before any time goes into parsing it
        self.rewind()
        return encoding

    def _read_head(self) -> bytes:
        self.rewind()
        return self.read(EDGE_BYTES)

    def _packing(self) -> str | None:
        """None if the bytes lie on the disk as they are."""
        if self._is_protobuf:
            return "protobuf"
        if self._compression:
            return self._compression.rpartition(".")[2]
        return None if self._zipped_size is None else "zip"

    def _go_to_start(self) -> None:
        self._raw.seek(0)
        self.offset, self.damage = -self._hole, None
        self._bytes: Any = _decompressor(self._compression).open(self._raw) if self._compression else self._raw
        if self._is_protobuf:
            self._bytes = as_json_lines(self._bytes)

    def _skip_to(self, offset: int) -> None:
        if not self._packing():
            self.offset = self._raw.seek(self._hole + offset) - self._hole
        while self.offset < offset and self.read(min(MIB, offset - self.offset)):
            pass

    def _measure_hole(self) -> int:
        self.rewind()
        if not self._packing() and hasattr(os, "SEEK_DATA"):  # a sparse file, such as lastlog, may have terabytes
            try:
                self.offset = self._raw.seek(0, os.SEEK_DATA)
            except OSError:  # it has no data at all
                return self.size
        while data := self.read(MIB):
            if data != bytes(len(data)):
                return self.offset - len(data.lstrip(b"\0"))
        return self.offset

    def _expansion(self) -> float:
        used: float = self._raw.tell()
        if self._zipped_size is not None:
            used = self._zipped_size * self.share_read()
        return (self._hole + self.offset) / max(1, used)

    def _read_piece(self, size: int) -> bytes:
        if not self._packing():
            return self._raw.read(size)
        try:
            piece: bytes = self._bytes.read1(size)
        except Exception as error:  # each compression module has error classes of its own
            self.damage = f"broken {self._packing()} data: {error}"
            return b""
        # Bytes that are read again count once.
        if (fresh := self._hole + self.offset + len(piece) - self._counted) > 0:
            self._counted += fresh
            self._allowance.bytes += fresh
            self._allowance.lines += piece.count(b"\n", len(piece) - fresh)
        return piece


def reason_of(error: Exception) -> str:
    """Why a file is skipped."""
    return getattr(error, "strerror", None) or str(error)


def _decompressor(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        if name == "compression.zstd":
            raise Unreadable(
                "zstd, which this Python cannot read; use Python 3.14, or unpack it with zstd -d"
            ) from error
        raise Unreadable(f"this Python has no {name} module") from error
