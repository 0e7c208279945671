"""Turns plain values into the structs of a template or manifest, reporting every validation error.

A bad value gives way to a blank stand-in, so that the checks of meaning still run on the rest of the file. No message
repeats a value, which may be a secret.
"""

import re
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import UNSET, Struct
from msgspec import inspect as types

from rbs_core.config.errors import Keys, Place, suggestion
from rbs_core.config.fields import ID_PATTERN, ID_RULE, NAME_PATTERN
from rbs_core.config.placeholders import NoValue

S = TypeVar("S", bound=Struct)

_KINDS: dict[type, str] = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a mapping",
    type(None): "null",
}
_ACCEPTED: dict[type, tuple[type, ...]] = {
    types.StrType: (str,),
    types.LiteralType: (str,),
    types.BoolType: (bool,),
    types.IntType: (int,),
    types.FloatType: (float, int),
    types.ListType: (list,),
    types.DictType: (dict,),
    types.StructType: (dict,),
    # None is only the default of a key that is left out.
    types.NoneType: (),
}


def validated(value: Any, struct: type[S], place: Place) -> S:
    """The value as an instance of `struct`, with a stand-in wherever an error was reported."""
    return cast(S, _fit(value, _type_info(struct), place))


@cache
def _type_info(struct: type) -> types.Type:
    return types.type_info(struct)


def _fit(value: Any, wanted: types.Type, place: Place) -> Any:
    if isinstance(wanted, types.Metadata):
        return _fit(value, wanted.type, place)
    if isinstance(wanted, types.AnyType):
        return _free_form(value, place)
    if isinstance(wanted, types.UnionType):
        return _fit(value, next((t for t in wanted.types if _accepts(t, value)), wanted.types[0]), place)
    if (
        isinstance(wanted, types.StrType)
        and wanted.pattern in (ID_PATTERN, NAME_PATTERN)
        and type(value) in (int, float)
    ):
        value = place.source.spellings.get(place.keys, str(value))
    if isinstance(wanted, types.IntType) and type(value) is float and value.is_integer():
        value = int(value)
    if problem := _validation_error(value, wanted):
        place.reject(problem)
        return _stand_in(wanted)
    if isinstance(wanted, types.StructType):
        return _struct(value, wanted, place)
    if isinstance(wanted, types.ListType):
        return _list(value, wanted, place)
    if isinstance(wanted, types.DictType):
        return {key: _fit(item, wanted.value_type, place.at(key)) for key, item in _present(value, place).items()}
    return value


def _accepts(wanted: types.Type, value: Any) -> bool:
    return type(value) in _ACCEPTED[type(wanted)]


def _validation_error(value: Any, wanted: types.Type) -> str | None:
    if isinstance(value, NoValue):
        return value.reason
    if not _accepts(wanted, value):
        found = "a fraction" if isinstance(wanted, types.IntType) and type(value) is float else _KINDS[type(value)]
        return f"must be {_KINDS[_ACCEPTED[type(wanted)][0]]}, not {found}"
    if isinstance(wanted, types.LiteralType) and value not in wanted.values:
        options = [str(option) for option in wanted.values]
        return f"must be {' or '.join(options)}{suggestion(value, options)}"
    if isinstance(wanted, types.IntType | types.FloatType):
        if wanted.ge is not None and value < wanted.ge:
            return f"must be at least {wanted.ge}"
        if wanted.le is not None and value > wanted.le:
            return f"must be at most {wanted.le}"
    if isinstance(wanted, types.StrType | types.ListType) and wanted.min_length and not value:
        return "must not be empty"
    if isinstance(wanted, types.StrType) and wanted.pattern == ID_PATTERN and not re.fullmatch(ID_PATTERN, value):
        return ID_RULE
    return None


def _struct(members: dict[str, Any], wanted: types.StructType, place: Place) -> Any:
    known = {field.encode_name: field for field in wanted.fields}
    for key in members:
        if key not in known:
            hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
            place.at(key).reject(f"unknown key{hint}")
    values = {}
    for key, field in known.items():
        value = members.get(key, UNSET)
        if value is UNSET and field.required:
            place.at(key).reject("is required")
            values[field.name] = _stand_in(field.type)
        elif value is not UNSET and (field.required or not _is_left_out(value, place.at(key))):
            values[field.name] = _fit(value, field.type, place.at(key))
    return wanted.cls(**values)


def _list(items: list[Any], wanted: types.ListType, place: Place) -> list[Any]:
    # A list that must not be empty is one that its owner cannot do without.
    kept = [at for at, item in enumerate(items) if wanted.min_length or not _is_left_out(item, place.at(at))]
    fitted = [_fit(items[position], wanted.item_type, place.at(position)) for position in kept]
    if len(kept) < len(items):
        place.source.kept[place.keys] = kept
    return fitted


def _free_form(value: Any, place: Place) -> Any:
    if isinstance(value, dict):
        return {key: _free_form(item, place.at(key)) for key, item in _present(value, place).items()}
    if isinstance(value, list):
        items = ((item, place.at(position)) for position, item in enumerate(value))
        return [_free_form(item, at) for item, at in items if not _is_left_out(item, at)]
    if isinstance(value, NoValue):
        place.reject(value.reason)
        return ""
    return value


def _present(members: dict[str, Any], place: Place) -> dict[str, Any]:
    return {key: item for key, item in members.items() if not _is_left_out(item, place.at(key))}


def _is_left_out(value: Any, place: Place) -> bool:
    if not isinstance(value, NoValue) or _is_a_restriction(place.keys):
        return False
    place.warn(f"is left out, as {value.reason}")
    return True


def _is_a_restriction(keys: Keys) -> bool:
    """Part of a rule, schema, mask or limit on accounts is never left out: what remained could allow or show more."""
    if keys[0] in ("schemaList", "processSchemaList"):
        return keys[2:] != ("description",)
    if keys[0] == "accounts":
        return len(keys) > 1 and keys[1] in ("emailDomains", "deleteWithAccount", "recentLoginInSeconds")
    if keys[0] == "logMapping":
        return "rules" in keys
    return keys[0] in ("accessDefinitions", "documentSchemas", "logMasks")


def _stand_in(wanted: types.Type) -> Any:
    if isinstance(wanted, types.Metadata):
        return _stand_in(wanted.type)
    if isinstance(wanted, types.StructType):
        return wanted.cls(**{field.name: _stand_in(field.type) for field in wanted.fields if field.required})
    return _ACCEPTED.get(type(wanted), (dict,))[0]()
