"""The keywords that core checks itself, where the validator's own check is too slow or absent."""

from typing import Any

import jsonschema_rs
import msgspec

from rbs_core.project.json_schema.large_values import SWITCH_POINT, SwitchPoint
from rbs_core.project.json_schema.parts import Draft

_CONTENT_KEYWORDS = ("contentEncoding", "contentMediaType")


def custom_keywords(draft: Draft) -> dict[str, Any]:
    """The validator's `keywords` argument."""
    keywords: dict[str, Any] = {"multipleOf": MultipleOf, "uniqueItems": UniqueItems, SWITCH_POINT: SwitchPoint}
    return keywords if draft is Draft.DRAFT_07 else keywords | dict.fromkeys(_CONTENT_KEYWORDS, Content)


def _whole_if_it_can_be(spelling: str) -> float | int:
    number = float(spelling)
    return int(number) if number.is_integer() else number


_ENCODER = msgspec.json.Encoder(order="sorted")
# 1.0 and 1 are the same item.
_DECODER = msgspec.json.Decoder(float_hook=_whole_if_it_can_be)


class UniqueItems:
    """uniqueItems in linear time.

    The validator's own hashes each number as a float, so it compares large integers that lie close together in pairs.
    """

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._is_required = value is True

    def validate(self, instance: Any) -> None:
        if self._is_required and isinstance(instance, list) and len(instance) > 1:
            items = _DECODER.decode(msgspec.json.encode(instance))
            if len({_ENCODER.encode(item) for item in items}) < len(items):
                raise ValueError("the value has non-unique elements")


class MultipleOf:
    """multipleOf on the decimals that JSON shows. The validator's own takes longer the larger a number's exponent."""

    def __init__(self, parent_schema: dict[str, Any], value: float, schema_path: list[str | int]) -> None:
        self._divisor = value
        self._digits, self._exponent = _as_decimal(value)

    def validate(self, instance: Any) -> None:
        if type(instance) in (int, float) and instance and not self._divides(instance):
            raise ValueError(f"the value is not a multiple of {self._divisor}")

    def _divides(self, number: float) -> bool:
        if abs(number) < self._divisor / 2:
            return False
        digits, exponent = _as_decimal(number)
        shift = exponent - self._exponent
        if shift < 0:
            return not digits % (self._digits * 10**-shift)
        return self._digits == 1 or not digits * pow(10, shift, self._digits) % self._digits


def _as_decimal(number: float) -> tuple[int, int]:
    """Its digits, and the power of ten that they are multiplied by."""
    if isinstance(number, int):
        return number, 0
    mantissa, _, exponent = _ENCODER.encode(number).partition(b"e")
    whole, _, fraction = mantissa.partition(b".")
    return int(whole + fraction), int(exponent or 0) - len(fraction)


class Content:
    """contentEncoding and contentMediaType as Draft-07 checks them. The later drafts take them for mere notes."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        schema = {keyword: parent_schema[keyword] for keyword in _CONTENT_KEYWORDS if keyword in parent_schema}
        self._validator = jsonschema_rs.Draft7Validator(schema, mask="the value")

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not self._validator.is_valid(instance):
            raise ValueError(next(iter(self._validator.iter_errors(instance))).message)
