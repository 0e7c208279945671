"""Reads JSON that comes from outside."""

import codecs
import re
from typing import Any

import msgspec

from rbs_core.model.errors import BadRequest

MAX_NESTING = 64

_AS_SQUARE_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NO_BRACKET_OR_QUOTE = bytes(set(range(256)) - set(b'[]{}"'))
_TEXT = re.compile(rb'"[^"]*+"?')
_LONE_HIGH_SURROGATE = re.compile(rb"\\u[dD][89abAB]..(?!\\u)")


def parse_json(text: bytes) -> Any:
    """Refuses NaN, infinite numbers, lone surrogates and deep nesting. Integers stay exact."""
    if len(text) > 2 * MAX_NESTING:
        check_nesting(text)
    try:
        return msgspec.json.decode(text)
    except msgspec.ValidationError:
        raise BadRequest("not valid JSON: a number is infinite or out of range") from None
    except RecursionError:
        raise BadRequest("not valid JSON: its brackets are never closed") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = "it holds half of a surrogate pair" if _LONE_HIGH_SURROGATE.search(text) else error
        raise BadRequest(f"not valid JSON: {cause}") from None


def parse_payload(text: bytes) -> Any:
    text = text.removeprefix(codecs.BOM_UTF8)
    return {} if not text or text.isspace() else parse_json(text)


def check_nesting(text: bytes) -> None:
    """It works on the bytes, as a walk over millions of values would keep other calls waiting."""
    if text.count(b"{") + text.count(b"[") <= MAX_NESTING:
        return
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    brackets = _TEXT.sub(b"", unescaped.translate(_AS_SQUARE_BRACKETS, _NO_BRACKET_OR_QUOTE).replace(b'""', b""))
    # Each round takes away the innermost level.
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return
    if b"[]" in brackets:
        raise BadRequest(f"the JSON is nested deeper than {MAX_NESTING} levels")
