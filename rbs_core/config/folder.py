"""Reads a configuration folder, and parses its files into validated templates and manifests."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbs_core.config.errors import ConfigError, Finding, Place, Report, suggestion
from rbs_core.config.json_files import read_json
from rbs_core.config.manifest import Manifest
from rbs_core.config.placeholders import fill_manifest, fill_template, parameters_of
from rbs_core.config.template import Template
from rbs_core.config.validation import validated
from rbs_core.config.yaml_files import read_yaml
from rbs_core.model import clock

_READERS = {".json": read_json, ".yaml": read_yaml, ".yml": read_yaml}


@dataclass
class Folder:
    """All that a configuration is made from, read at one moment, so that every worker compiles the same."""

    name: str
    parameters: dict[str, str] = field(repr=False)
    texts: dict[str, str] = field(default_factory=dict, repr=False)
    unreadable: dict[str, str] = field(default_factory=dict)
    read_at: int = field(default_factory=clock.now)

    def digest(self) -> bytes:
        """The same for equal files and parameters, wherever the folder is. It covers secrets, so never show it."""
        return hashlib.sha256(json.dumps([self.texts, self.parameters], sort_keys=True).encode()).digest()


@dataclass(frozen=True)
class ParsedFolder:
    """A folder's templates and manifests, each with its place. Where the report has an error, they hold a stand-in."""

    templates: list[tuple[Template, Place]]
    manifests: list[tuple[Manifest, Place]]
    report: Report


def read_folder(path: Path, environment: Mapping[str, str]) -> Folder:
    """Reads every YAML and JSON file beneath `path`, and the parameters in the environment."""
    folder = Folder(str(path), parameters_of(environment))
    for file in _files(path, folder):
        name = str(file.relative_to(path))
        try:
            folder.texts[name] = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            folder.unreadable[name] = "is not UTF-8; save it as UTF-8"
        except OSError as error:
            folder.unreadable[name] = f"cannot be read: {error.strerror}"
    return folder


def _files(path: Path, folder: Folder) -> Iterator[Path]:
    def note(error: OSError) -> None:
        folder.unreadable[error.filename] = f"cannot be read as a folder: {error.strerror}"

    visited = set()
    for parent, folders, files in os.walk(path, onerror=note, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and Path(name).suffix.lower() in _READERS:
                yield Path(parent, name)


def parse_folder(folder: Folder) -> ParsedFolder:
    """Parses each file, fills in its placeholders and validates it. It reports every error, and not only the first."""
    report = Report([Finding(name, 0, (), problem) for name, problem in folder.unreadable.items()])
    templates: list[tuple[Template, Place]] = []
    manifests: list[tuple[Manifest, Place]] = []
    for value, place in _parse(folder, report):
        value = _without_ignored_keys(value)
        keys = value.keys() if isinstance(value, dict) else set()
        if "projectId" in keys:
            templates.append((validated(fill_template(value, place, folder.parameters), Template, place), place))
        elif keys >= {"id", "actions"}:
            manifests.append((validated(fill_manifest(value, place, folder.parameters), Manifest, place), place))
        else:
            _report_neither(list(keys), place)
    if not templates and not report.errors:
        report.errors.append(Finding(folder.name, 0, (), "holds no project template: a file with a projectId"))
    _report_repeated_ids([(manifest.id, place.at("id")) for manifest, place in manifests])
    _report_repeated_ids([(template.project_id, place.at("projectId")) for template, place in templates])
    return ParsedFolder(templates, manifests, report)


def _parse(folder: Folder, report: Report) -> Iterator[tuple[Any, Place]]:
    for name, text in folder.texts.items():
        try:
            yield from _READERS[Path(name).suffix.lower()](name, text, report)
        except ConfigError as error:
            report.errors.append(Finding(name, 0, (), str(error)))
        except RecursionError:
            report.errors.append(Finding(name, 0, (), "is nested too deeply"))


def _without_ignored_keys(value: Any) -> Any:
    """$schema is for editors, and x-* is a place for YAML's anchors."""
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if key != "$schema" and not key.startswith("x-")}


def _report_neither(keys: list[str], place: Place) -> None:
    problem = "neither a project template (it has no projectId) nor a service manifest (id and actions)"
    lacking = [key for key in ("projectId", "id", "actions") if key not in keys]
    for key in keys:
        if key not in ("id", "actions") and (hint := suggestion(key, lacking, cutoff=0.75)):
            place.at(key).error(f"the file is {problem}{hint}")
            return
    place.error(f"is {problem}; move other files out of this folder")


def _report_repeated_ids(ids: list[tuple[str, Place]]) -> None:
    files: dict[str, str] = {}
    for name, place in ids:
        if name in files:
            place.error(f'"{name}" is also defined in {files[name]}')
        files.setdefault(name, place.source.file)
