"""A log message with what varies in it masked, so that messages from one statement in the code are equal."""

from __future__ import annotations

import re
from functools import lru_cache

# Every digit is masked, so the masks are found in text whose digits are all 0. Such text repeats, and is cached.
_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_HEX = "[0-9a-fA-F]"
_MASKS = {
    "UUID": rf"\b{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}\b",
    "TIME": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?",
    "IP": rf"\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\d)(?::\d+)?|\b(?:{_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}\b",
    # A run of six or more counts if it mixes digits and letters: 'facade' is a word, and 123456 a number.
    "HEX": rf"\b0[xX]{_HEX}+|(?<![0-9A-Za-z])(?=[a-fA-F]*\d)(?=\d*[a-fA-F]){_HEX}{{6,}}(?![0-9A-Za-z])",
    "N": r"(?:(?<![\w>)\]])-)?\d+(?:\.\d+)*",
}
_CACHED_LENGTH = 1000
# Looking at the first character before the alternatives makes the search several times faster.
_VARIABLE = "(?=[-0-9a-fA-F])(?:" + "|".join(f"(?P<{name}>{shape})" for name, shape in _MASKS.items()) + ")"
# An id can happen to have no letter, so a long number is masked like one.
_LONG_NUMBER = 16


def _mask(match: re.Match[str]) -> str:
    return (
        "<HEX>"
        if match.lastgroup == "N" and len(match[0]) >= _LONG_NUMBER and match[0].isdigit()
        else f"<{match.lastgroup}>"
    )


def _masked(zeroed: bytes) -> str:
    return re.sub(_VARIABLE, _mask, zeroed.decode(), flags=re.ASCII)


_cached = lru_cache(maxsize=20_000)(_masked)


def template(text: str) -> str:
    zeroed = text.encode().translate(_TO_ZERO)
    return _cached(zeroed) if len(zeroed) < _CACHED_LENGTH else _masked(zeroed)


def template_hash(text: str) -> int:
    return _hash(template(text))


@lru_cache(maxsize=1024)
def _hash(template: str) -> int:
    from hashlib import blake2b

    return int.from_bytes(blake2b(template.encode(), digest_size=8).digest(), "big", signed=True)


def template_regex(text: str) -> str:
    """A regular expression for the messages that share this one's template."""
    pieces = re.split(f"<({'|'.join(_MASKS)})>", template(text))
    shapes = {"N": r"-?[0-9.]+", "TIME": r"[-+0-9:.,TZ ]+"}
    parts = (shapes.get(piece, r"[-0-9a-fA-FxX.:]+") if n % 2 else re.escape(piece) for n, piece in enumerate(pieces))
    return "^" + "".join(parts) + "$"
