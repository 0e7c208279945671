"""The pieces of TypeScript's type syntax. Any text that a project wrote is escaped here, and nowhere else."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import indent
from typing import Any

_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")


@dataclass(frozen=True)
class Type:
    """A type expression. A compound one, a union or an intersection, needs parentheses inside another."""

    text: str
    is_compound: bool = False

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.is_compound else self.text


UNKNOWN = Type("unknown")
NEVER = Type("never")


def union(types: Iterable[Type]) -> Type:
    members = [each for each in dict.fromkeys(types) if each != NEVER]
    return UNKNOWN if UNKNOWN in members else _joined(members, " | ", empty=NEVER)


def intersection(types: Iterable[Type]) -> Type:
    members = [each for each in dict.fromkeys(types) if each != UNKNOWN]
    return NEVER if NEVER in members else _joined(members, " & ", empty=UNKNOWN)


def _joined(members: list[Type], operator: str, empty: Type) -> Type:
    if len(members) < 2:
        return members[0] if members else empty
    return Type(operator.join(member.operand for member in members), is_compound=True)


def literal(value: Any) -> Type:
    """The type that has just this JSON value."""
    if isinstance(value, dict):
        return object_of([member(key, literal(item)) for key, item in value.items()])
    if isinstance(value, list):
        return Type(f"[{', '.join(literal(item).text for item in value)}]")
    return Type(quoted(value) if isinstance(value, str) else json.dumps(value))


def object_of(members: list[str]) -> Type:
    """An object type. With no members it takes only the empty object, as `{}` would take any value."""
    return Type("{\n" + indent("\n".join(members), "  ") + "\n}" if members else "{ [key: string]: never }")


def member(key: str, value: Type, is_optional: bool = False, note: str = "") -> str:
    """One property of an object type, below its comment."""
    name = key if _IDENTIFIER.fullmatch(key) else quoted(key)
    return f"{note}{name}{'?' if is_optional else ''}: {value.text};"


def alias(name: str, value: Type, note: str = "") -> str:
    return f"{note}export type {name} = {value.text};"


def template(pattern: str) -> str:
    """The type of every text that matches a pattern, in which * is any run of characters."""
    pieces = (re.sub(r"[`$]", r"\\\g<0>", quoted(piece)[1:-1]) for piece in re.split(r"\*+", pattern))
    return "`" + "${string}".join(pieces) + "`"


def quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in escaped)


def comment(text: str, is_deprecated: bool = False) -> str:
    """A doc comment and its line break, or nothing. The text can neither end it nor hold a tag such as @ts-ignore."""
    plain = re.sub(r"(?<!\w)@", r"\\@", text.strip()).replace("*/", "*\\/")
    lines = ["".join(letter if letter.isprintable() else " " for letter in line) for line in plain.splitlines()]
    if is_deprecated:
        lines.append("@deprecated")
    if len(lines) < 2:
        return f"/** {lines[0]} */\n" if lines else ""
    return "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n"


def type_name(*texts: str) -> str:
    """The texts' words in PascalCase: `acme.cart` and `ADD_ITEM` give AcmeCartAddItem."""
    plain = unicodedata.normalize("NFKD", " ".join(texts)).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z0-9]+", plain)
    name = "".join(word.capitalize() if word.isupper() else word[0].upper() + word[1:] for word in words)
    return name if name[:1].isalpha() else f"Type{name}"
