"""One JSON value from bytes, with its nesting bounded and no digit of an id lost."""

import json
import math
import re
from typing import Any

import orjson

from textshoal_core.reading.columns import BadValue, quoted
from textshoal_core.reading.rows import Record

MAX_NESTING = 100
_SHAPES = bytes.maketrans(b"123456789{", b"000000000[")
_PAST_64_BITS, _BELOW_64_BITS = b"0" * 20, b"-" + b"0" * 19
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def load_record(data: bytes) -> Record:
    """Raises `BadValue` for anything but a JSON object."""
    value = load_json(data)
    if not isinstance(value, dict):
        raise BadValue("not_an_object", f'{quoted(value)} is not an object like {{"text": "..."}}.')
    return value


def load_json(data: bytes) -> Any:
    shapes = data.translate(_SHAPES)
    is_huge = _PAST_64_BITS in shapes or _BELOW_64_BITS in shapes
    try:
        # orjson would round a huge integer to a float.
        value = _load_leniently(data) if is_huge else orjson.loads(data)
    except orjson.JSONDecodeError:
        value = _load_leniently(data)
    if shapes.count(b"[") > MAX_NESTING and _is_too_deep(value):
        raise too_deep()
    return value


def decode_utf8(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadValue("invalid_utf8", f"byte {error.start} is not UTF-8.") from None


def too_deep() -> BadValue:
    return BadValue("too_deep", f"the JSON is nested more than {MAX_NESTING} levels deep.")


def _load_leniently(data: bytes) -> Any:
    """Also takes what real producers write: NaN, huge numbers and an emoji cut in half."""
    text = decode_utf8(data)
    try:
        value = json.loads(text, parse_int=_integer, parse_float=_real, parse_constant=_real)
        if _is_too_deep(value):
            raise too_deep()
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1} of the JSON."
        raise BadValue("invalid_json", problem) from None
    return orjson.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def _real(text: str) -> float | str | None:
    number = float(text)
    if math.isnan(number):
        return None
    return text if math.isinf(number) else number


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
