"""The TypeScript types of the actions that core answers for users, made from their declarations."""

from typing import Any

import msgspec

from rbs_core.admin.reference import core_actions, is_for_admin
from rbs_core.admin.typescript import syntax
from rbs_core.admin.typescript.schemas import Declarations
from rbs_core.gateway.features import Features

_HEADING = """\
// Written by `make schemas` from the server's declarations. Change those, and not this file.
// biome-ignore-all format: it is generated."""


def core_action_types(features: Features) -> str:
    """A TypeScript module with `CoreActions`, and a type for each struct in them."""
    declarations = Declarations()
    name = declarations.reserve("CoreActions")

    def declared(struct: Any) -> str:
        return declarations.add(msgspec.json.schema(struct), "Response").text if struct else "null"

    members = [
        syntax.member(
            action.name,
            syntax.Type(f"{{ input: {declared(action.payload)}; output: {declared(action.response)} }}"),
            note=syntax.comment(action.description),
        )
        for action in core_actions(features)
        if not is_for_admin(action.name)
    ]
    declarations.define(name, syntax.object_of(members), syntax.comment("Each action's payload and response."))
    return "\n\n".join([_HEADING, *declarations.texts()]) + "\n"
