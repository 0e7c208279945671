"""Turns a file's rows into PUT_ACCOUNT's fields. The server checks their values."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rbs_core.cli.rows.columns import BOOLEANS, NULLS
from rbs_core.cli.rows.files import RowFile
from rbs_core.cli.rows.row import Row
from rbs_core.model.errors import BadRequest
from rbs_core.model.jsontext import parse_json

FIELDS = ("userId", "email", "username", "roleNames", "claims", "disabled", "passwordHash", "newPassword", "removeOtp")

_IDENTITIES = ("userId", "email", "username")
_FIELD_BY_LETTERS = {name.lower(): name for name in FIELDS}
_REWRITTEN_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+", re.IGNORECASE)


@lru_cache(maxsize=256)
def field_of(column: str) -> str | None:
    """`User ID`, `user_id` and `userId` are one field."""
    return _FIELD_BY_LETTERS.get(_letters_of(column))


class Columns:
    """Says which field each of a file's columns is. One that is unknown is an error, as it may hold the passwords."""

    def __init__(self, ignored: Iterable[str]) -> None:
        self._ignored = set(map(_letters_of, ignored))

    def fields_of(self, columns: Iterable[str]) -> dict[str, str]:
        """From each field to its column."""
        found: dict[str, str] = {}
        for column in columns:
            if self._ignored and _letters_of(column) in self._ignored:
                continue
            if not (name := field_of(column)):
                # In a file with no header, a row that holds the word "email" would pass for one.
                shown = "a hash" if column.startswith(("$2", "$argon2")) else repr(column[:40])
                raise ValueError(
                    f"{shown} is not a field of an account. Rename it to one of {', '.join(FIELDS)}, "
                    "or leave it out with --ignore"
                )
            if name in found:
                raise ValueError(f"{found[name]!r} and {column!r} are both {name}")
            found[name] = column
        return found


def accounts_in(rows: RowFile, columns: Columns) -> Iterator[Row]:
    """Each row with PUT_ACCOUNT's fields, or with an error."""
    first_lines: dict[tuple[str, str], int] = {}
    for row in rows:
        try:
            if row.error:
                raise ValueError(row.error)
            account = _account(row, columns, is_csv=rows.columns is not None)
            if len(rows.columns or []) > 1 and _is_a_note(row, account):
                raise ValueError("only one cell is filled, as in a note or a total. Delete the row, or add an email")
            identities = [(name, _comparable(name, account[name])) for name in _IDENTITIES if name in account]
            if not identities:
                raise ValueError("it has no userId, email or username")
            if repeated := next((each for each in identities if each in first_lines), None):
                raise ValueError(f"it has the same {repeated[0]} as line {first_lines[repeated]}")
        except ValueError as error:
            yield Row(row.line, error=str(error))
        else:
            first_lines |= dict.fromkeys(identities, row.line)
            yield Row(row.line, account)


def _account(row: Row, columns: Columns, is_csv: bool) -> dict[str, Any]:
    account = {}
    for name, column in columns.fields_of(row.fields).items():
        value = row.fields[column]
        if is_csv and value.strip().lower() in NULLS:
            if name in ("userId", "username") and value.strip().isalpha():
                raise ValueError(f"{name} is the word null. Empty the cell, or use JSON lines if that is its text")
        elif value is not None and (not isinstance(value, str) or value.strip()):
            account[name] = _typed(name, value)
    return account


def _is_a_note(row: Row, account: dict[str, Any]) -> bool:
    """Almost any text is a valid id, so a footer would become an account."""
    return account.keys() == {"userId"} or (account.keys() == {"username"} and len(row.fields) == 1)


def _typed(name: str, value: Any) -> Any:
    """A CSV cell is always text, and SQLite's JSON has no booleans."""
    if type(value) is int and name in ("userId", "disabled", "removeOtp"):
        value = str(value)
    if not isinstance(value, str) or name == "newPassword":
        return value
    text = value.strip()
    if name in ("disabled", "removeOtp"):
        if text.lower() not in BOOLEANS:
            raise ValueError(f"{name} must be true or false")
        return BOOLEANS[text.lower()]
    if name == "claims" or (name == "roleNames" and text.startswith("[")):
        with suppress(BadRequest):
            return parse_json(text.encode())
        raise ValueError(f"{name} is not valid JSON")
    if name == "roleNames":
        return [role.strip() for role in re.split(r"[,;|\n]", text) if role.strip()]
    if name == "userId" and _REWRITTEN_NUMBER.fullmatch(text):
        raise ValueError("a spreadsheet has rewritten this userId as a number. Format its column as text")
    return text


def _comparable(name: str, value: Any) -> str:
    return str(value) if name == "userId" else str(value).lower()


def _letters_of(column: str) -> str:
    return re.sub(r"[\s_-]", "", column).lower()
