"""schemas/ and the reference of core's actions say what the code declares."""

import json

import jsonschema_rs
from ruamel.yaml import YAML

from rbs_core.app import FEATURES
from tools.core_action_types import core_action_types
from tools.reference_page import Schema, reference_page
from tools.schemas import CLIENT_TYPES, FOLDER, REFERENCE, schema_files


def test_the_published_schemas_are_current():
    published = {str(file.relative_to(FOLDER)): file.read_text() for file in FOLDER.rglob("*.json")}
    assert published == schema_files(), "run make schemas"
    assert REFERENCE.read_text() == reference_page(FEATURES), "run make schemas"
    assert CLIENT_TYPES.read_text() == core_action_types(FEATURES), "run make schemas"


def test_the_template_schema_takes_the_example_and_refuses_a_typo():
    validator = jsonschema_rs.validator_for(json.loads((FOLDER / "template.json").read_text()))
    example = YAML(typ="safe").load(FOLDER.parent / "manifests/demo.yaml")
    assert validator.is_valid(example)
    assert not validator.is_valid(example | {"role": []})


def test_every_action_and_every_field_that_the_reference_shows_has_a_description():
    lacking = [action.name for action in FEATURES.actions if not action.description]
    for action in FEATURES.actions:
        for side, schema in {"payload": Schema(action.payload), "response": Schema(action.response)}.items():
            bare = [name for name, field, _ in schema.fields() if not schema.description_of(field)]
            lacking += [f"{action.name}: {name} in the {side}" for name in bare]

    assert not lacking, "\n".join(lacking)
