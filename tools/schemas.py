"""Writes schemas/, docs/reference/actions.md and the client's core-actions.ts from what the server itself declares.

Run it as `make schemas`.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from rbs_core.admin.reference import core_actions, payload_schema, schema_of
from rbs_core.app import FEATURES
from rbs_core.config.manifest import Manifest
from rbs_core.config.template import Template
from tools.core_action_types import core_action_types
from tools.reference_page import reference_page

FOLDER = Path(__file__).parent.parent / "schemas"
REFERENCE = FOLDER.parent / "docs/reference/actions.md"
CLIENT_TYPES = FOLDER.parent / "clients/typescript/src/core-actions.ts"


def schema_files() -> dict[str, str]:
    """The text of each file in schemas/, by its path there."""
    ignored_keys = {"patternProperties": {r"^(\$schema$|x-)": True}}
    schemas: dict[str, Any] = {
        "template": schema_of(Template) | ignored_keys,
        "manifest": schema_of(Manifest) | ignored_keys,
    }
    schemas |= {f"actions/{action.name}": payload_schema(action) for action in core_actions(FEATURES)}
    return {f"{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "actions").mkdir(parents=True)
    for name, text in schema_files().items():
        (FOLDER / name).write_text(text)
    REFERENCE.write_text(reference_page(FEATURES))
    CLIENT_TYPES.write_text(core_action_types(FEATURES))
