"""Writes Python values as the JSON that core gets."""

import dataclasses
import math
import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec

_NEED_NO_CHECK = frozenset((str, int, bool, type(None)))
# How msgspec writes such a float, as a value and as a key, and such a Decimal.
_SIGNS_OF_NOT_FINITE = (b"null", b'nan"', b'inf"', b"NaN", b"Infinity")
_TIME_OF_DAY = re.compile(rb"T\d\d:\d\d:")


def to_json(value: Any) -> bytes:
    """Takes dataclasses, msgspec structs and pydantic models too."""
    if isinstance(value, msgspec.Raw):
        return bytes(value)
    plain = msgspec.to_builtins(value, builtin_types=(datetime, Decimal), enc_hook=_plain)
    encoded = msgspec.json.encode(plain)
    return msgspec.json.encode(_checked(plain)) if _may_need_check(encoded) else encoded


def _may_need_check(encoded: bytes) -> bool:
    """A search of the text takes a quarter of the time of a walk over the values."""
    return any(sign in encoded for sign in _SIGNS_OF_NOT_FINITE) or _TIME_OF_DAY.search(encoded) is not None


def _checked(value: Any) -> Any:
    if type(value) in _NEED_NO_CHECK:
        return value
    if isinstance(value, dict):
        return {_checked(key): _checked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_checked(item) for item in value]
    if isinstance(value, datetime):
        return _time_text(value)
    if _is_not_finite(value):
        # It would go as null, which in a put removes the field.
        raise ValueError(f"{value} cannot be sent as JSON")
    return value


def _time_text(moment: datetime) -> str:
    """As core writes its own times, so that the texts sort by time. Python takes a naive one for local time."""
    return datetime.isoformat(moment.astimezone(UTC), timespec="milliseconds").removesuffix("+00:00") + "Z"


def _is_not_finite(value: Any) -> bool:
    return (
        not value.is_finite() if isinstance(value, Decimal) else isinstance(value, float) and not math.isfinite(value)
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return _restored(value.model_dump(mode="json", by_alias=True), value)
    if isinstance(value, msgspec.Raw):
        return msgspec.json.decode(value)
    if isinstance(value, datetime):
        return _time_text(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


def _restored(written: Any, source: Any) -> Any:
    """Pydantic's JSON form follows a model's serializers, but hides NaN and times. This puts those two back."""
    if hasattr(source, "model_dump"):
        source = _python_form(source, written)
    elif dataclasses.is_dataclass(source) and isinstance(written, dict):
        source = {name: getattr(source, name, None) for name in written}
    if _is_not_finite(source):
        return source
    if isinstance(source, datetime) and isinstance(written, str) and "T" in written:
        # Other text is the model's own format.
        with suppress(ValueError):
            return datetime.fromisoformat(written)
    if isinstance(written, dict) and isinstance(source, Mapping) and len(written) == len(source):
        keys, items = _restored(list(written), list(source)), _restored(list(written.values()), list(source.values()))
        return dict(zip(keys, items, strict=True))
    if isinstance(written, list) and isinstance(source, list | tuple | set | frozenset | deque):
        return list(map(_restored, written, source)) if len(written) == len(source) else written
    return written


def _python_form(model: Any, written: Any) -> Any:
    try:
        return model.model_dump(by_alias=True)
    except TypeError:
        # Pydantic has no Python form for a set of models, so the fields are taken one by one.
        if not isinstance(written, dict):
            return getattr(model, "root", None)
        names: dict[str, str] = {
            field.serialization_alias or name: name for name, field in type(model).model_fields.items()
        }
        return {key: getattr(model, names.get(key) or str(key), None) for key in written}
