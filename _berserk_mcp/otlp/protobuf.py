"""Protobuf's wire format, read by the table of messages into the text of OTLP/JSON."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any

from . import messages, text
from .messages import ATTRIBUTES, MAX_DEPTH, MAX_VALUES, MESSAGES, PARTS, Field, Malformed, Signal

# The wire types.
_VARINT, _EIGHT_BYTES, _SIZED, _FOUR_BYTES = 0, 1, 2, 5
_WIDTHS = {_EIGHT_BYTES: 8, _FOUR_BYTES: 4}
_KEY_TAG, _VALUE_TAG = 1 << 3 | _SIZED, 2 << 3 | _SIZED
_MAX_VARINT_BITS = 70  # ten bytes
_CUT_SHORT = "the protobuf is cut short"
# Most attributes repeat from record to record, and looking one up takes a tenth of the time of reading it.
_REMEMBERED_ATTRIBUTES, _REMEMBERED_BYTES = 10_000, 256


def _string(data: bytes) -> str:
    return text.of_string(data.decode("utf-8", "replace"))  # one bad byte must not cost a batch


def _signed(number: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half


def _unzigzag(number: int) -> int:
    return (number >> 1) ^ -(number & 1)


# Kind of scalar -> its wire type, and what makes its JSON from a varint's number or from the other types' bytes.
_SCALARS: dict[str, tuple[int, Callable[[Any], str]]] = {
    messages.STRING: (_SIZED, _string),
    messages.BYTES: (_SIZED, text.of_bytes),
    messages.ID: (_SIZED, text.of_id),
    messages.BOOL: (_VARINT, text.of_bool),
    messages.ENUM: (_VARINT, lambda number: str(_signed(number, 32))),
    messages.UINT32: (_VARINT, lambda number: str(number % 2**32)),
    messages.SINT32: (_VARINT, lambda number: str(_unzigzag(number % 2**32))),
    messages.INT64: (_VARINT, lambda number: text.of_int64(_signed(number, 64))),
    messages.UINT64: (_VARINT, lambda number: text.of_int64(number % 2**64)),
    messages.FIXED32: (_FOUR_BYTES, lambda data: str(int.from_bytes(data, "little"))),
    messages.FIXED64: (_EIGHT_BYTES, lambda data: text.of_int64(int.from_bytes(data, "little"))),
    messages.SFIXED64: (_EIGHT_BYTES, lambda data: text.of_int64(int.from_bytes(data, "little", signed=True))),
    messages.DOUBLE: (_EIGHT_BYTES, lambda data: text.of_double(struct.unpack("<d", data)[0])),
}

# How a field's value is taken. A part, such as a scope or a record, is left unread for the caller to split.
_SCALAR, _MESSAGE, _ATTRIBUTE, _PACKED, _UNREAD = range(5)


def _steps(message: str) -> Iterator[tuple[int, tuple[int, str, bool, Any]]]:
    """Each tag that the message may hold, with how it is taken, its name, whether it repeats, and what reads it."""
    for number, field in MESSAGES[message].items():
        name, kind, repeated = field
        if kind in _SCALARS:
            wire_type, convert = _SCALARS[kind]
            yield number << 3 | wire_type, (_SCALAR, name, repeated, convert)
            if repeated and wire_type != _SIZED:
                yield number << 3 | _SIZED, (_PACKED, name, repeated, kind)
        else:
            yield number << 3 | _SIZED, (_how_taken(message, field), name, repeated, kind)


def _how_taken(message: str, field: Field) -> int:
    if field == PARTS.get(message):
        return _UNREAD
    return _ATTRIBUTE if field == ATTRIBUTES else _MESSAGE


_STEPS = {message: dict(_steps(message)) for message in MESSAGES}


class ProtobufReader:
    """Reads the messages of one request."""

    def __init__(self) -> None:
        self._attributes: dict[bytes, str] = {}
        self._parts: list[bytes] = []
        self._values_left = 0

    def read(self, data: bytes, message: str) -> text.Message:
        self._parts, self._values_left = [], MAX_VALUES
        try:
            return text.Message(self._message(data, 0, len(data), message, 0), self._parts)
        except IndexError:
            raise Malformed(_CUT_SHORT) from None

    def _message(self, data: bytes, at: int, end: int, message: str, depth: int) -> str:
        # The receiver spends most of its time in this loop. Taking the fields from `_fields` would cost a tenth more,
        # so they are found here, and a varint of one byte is read without a call.
        if depth > MAX_DEPTH:
            raise messages.too_deep()
        steps = _STEPS[message]
        members: dict[str, str] = {}
        arrays: dict[str, list[str]] = {}
        while at < end:
            tag = data[at]
            at += 1
            if tag > 127:
                tag, at = _varint(data, at - 1)
            wire_type = tag & 7
            if wire_type == _SIZED:
                size = data[at]
                start = at + 1
                if size > 127:
                    size, start = _varint(data, at)
                at = start + size
            elif wire_type == _VARINT:
                number, at = _varint(data, at)
            else:
                start, at = at, at + _width(wire_type)
            if at > end:
                raise Malformed(_CUT_SHORT)
            if tag not in steps:
                _check_unknown(tag, message)
                continue

            how, name, repeated, reader = steps[tag]
            if repeated:
                self._count_value()
            if how == _SCALAR:
                value = reader(number if wire_type == _VARINT else data[start:at])
            elif how == _ATTRIBUTE and size <= _REMEMBERED_BYTES:
                value = self._attributes.get(data[start:at]) or self._new_attribute(data[start:at], depth + 1)
            elif how == _UNREAD:
                self._parts.append(data[start:at])
                continue
            elif how == _PACKED:
                self._add_packed(arrays, name, data[start:at], reader)
                continue
            else:
                value = self._message(data, start, at, reader, depth + 1)

            if repeated:
                arrays.setdefault(name, []).append(value)
            else:
                members[name] = f'"{name}":{value}'
        for name, values in arrays.items():
            members[name] = f'"{name}":[{",".join(values)}]'
        return f"{{{','.join(members.values())}}}"

    def _add_packed(self, arrays: dict[str, list[str]], name: str, data: bytes, kind: str) -> None:
        wire_type, convert = _SCALARS[kind]
        at = 0
        while at < len(data):
            value, at = _value(data, at, wire_type)
            self._count_value()
            arrays.setdefault(name, []).append(convert(value))

    def _count_value(self) -> None:
        self._values_left -= 1
        if self._values_left < 0:
            raise messages.too_many_values()

    def _new_attribute(self, data: bytes, depth: int) -> str:
        if len(self._attributes) >= _REMEMBERED_ATTRIBUTES:
            self._attributes.clear()
        if value_at := _value_of_usual_attribute(data):
            key = _string(data[2 : value_at - 2])
            attribute = f'{{"key":{key},"value":{self._message(data, value_at, len(data), "AnyValue", depth + 1)}}}'
        else:
            attribute = self._message(data, 0, len(data), ATTRIBUTES.kind, depth)
        self._attributes[data] = attribute
        return attribute


def _value_of_usual_attribute(data: bytes) -> int | None:
    """A short cut: where the value begins, if these are just a key and then a value, each with a size of one byte."""
    size = len(data)
    if not 4 <= size < 128 or data[0] != _KEY_TAG:
        return None
    value_at = data[1] + 4
    is_usual = value_at <= size and data[value_at - 2] == _VALUE_TAG and data[value_at - 1] == size - value_at
    return value_at if is_usual else None


def signal_of(request: bytes) -> Signal:
    """Which signal a request holds, for a file, which does not say. Its first record's tags tell."""
    try:
        for resource in _sized_fields(request, 1):
            for scope in _sized_fields(resource, 2):
                for record in filter(None, _sized_fields(scope, 2)):
                    tags = {(number, wire_type) for number, wire_type, _ in _fields(record)}
                    if tags & {(6, _VARINT), (7, _EIGHT_BYTES), (8, _EIGHT_BYTES)}:  # kind, start, end
                        return messages.TRACES
                    return messages.METRICS if (1, _SIZED) in tags else messages.LOGS  # a name, where a log has a time
    except IndexError:
        raise Malformed(_CUT_SHORT) from None
    return messages.LOGS  # with no record, all three are alike


def encode_status(message: str) -> bytes:
    """A google.rpc.Status, the one message that we send."""
    data, size = message.encode(), bytearray()
    left = len(data)
    while left > 127:
        size.append(left & 127 | 128)
        left >>= 7
    return bytes([2 << 3 | _SIZED, *size, left]) + data


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = shift = 0
    while shift < _MAX_VARINT_BITS:
        byte = data[at]
        at += 1
        number |= (byte & 127) << shift
        if byte < 128:
            return number, at
        shift += 7
    raise Malformed("a number in the protobuf is longer than ten bytes")


def _width(wire_type: int) -> int:
    if wire_type not in _WIDTHS:
        raise Malformed("the bytes are not protobuf")
    return _WIDTHS[wire_type]


def _check_unknown(tag: int, message: str) -> None:
    """A field of a later version is passed over. A known one of another type means that this is another message."""
    if field := MESSAGES[message].get(tag >> 3):
        raise Malformed(f"{field.name} in a {message} has the wrong type, so this may be another signal")
    if not tag >> 3:
        raise Malformed("the bytes are not protobuf")


def _fields(data: bytes) -> Iterator[tuple[int, int, Any]]:
    """The number, wire type and value of each field, for a message whose type is not known."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _value(data, at, tag & 7)
        yield tag >> 3, tag & 7, value


def _sized_fields(data: bytes, wanted: int) -> Iterator[bytes]:
    return (value for number, wire_type, value in _fields(data) if (number, wire_type) == (wanted, _SIZED))


def _value(data: bytes, at: int, wire_type: int) -> tuple[int | bytes, int]:
    if wire_type == _VARINT:
        return _varint(data, at)
    size, at = _varint(data, at) if wire_type == _SIZED else (_width(wire_type), at)
    if at + size > len(data):
        raise Malformed(_CUT_SHORT)
    return data[at : at + size], at + size
