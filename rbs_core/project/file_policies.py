"""Compiles a template's `files`: where uploads may go, and how large and of which types they may be."""

import re
from dataclasses import dataclass

from msgspec import UNSET

from rbs_core.config.errors import Place
from rbs_core.config.template import FilePath
from rbs_core.model.media_types import is_media_range, matches_range
from rbs_core.model.path import Path
from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import PathPattern
from rbs_core.project.paths import MATCHES_NO_DOCUMENT, compile_path

MAX_THUMBNAIL_SIDE = 4096

_SIZE = re.compile(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})")


@dataclass(frozen=True, slots=True)
class FilePolicy:
    """One entry of `files`."""

    path: PathPattern
    max_bytes: int
    # In lower case. None allows any type.
    types: tuple[str, ...] | None
    # The width and the height, by their text such as 128x128.
    thumbnails: dict[str, tuple[int, int]]

    def allows_type(self, media_type: str) -> bool:
        return self.types is None or any(matches_range(media_type, each) for each in self.types)


def policy_for(policies: PathIndex[FilePolicy], path: Path) -> FilePolicy | None:
    """The first entry that matches a document."""
    return next(iter(policies.matching(path.names)), None)


def compile_file_policies(written: list[FilePath], place: Place) -> PathIndex[FilePolicy]:
    """Compiles the template's `files`, and reports their errors at `place`."""
    policies: list[FilePolicy] = []
    for position, entry in enumerate(written):
        at = place.at(position)
        types = None if entry.types is UNSET else _types(entry.types, at.at("types"))
        thumbnails = _thumbnails(entry.thumbnails, at.at("thumbnails"))
        path = compile_path(entry.path, at.at("path"))
        if path is None:
            continue
        if not path.can_match_a_document:
            at.at("path").error(MATCHES_NO_DOCUMENT)
        elif any(_includes(earlier.path, path) for earlier in policies):
            at.at("path").error("is never used, as an earlier entry matches all of its documents; put this one first")
        policies.append(FilePolicy(path, entry.max_bytes, types, thumbnails))
    return PathIndex((policy.path, policy) for policy in policies)


def _includes(wide: PathPattern, narrow: PathPattern) -> bool:
    if wide.rest is None and (narrow.rest is not None or narrow.length != wide.length):
        return False
    return wide.length <= narrow.length and all(literal in narrow.literals for literal in wide.literals)


def _types(types: list[str], place: Place) -> tuple[str, ...]:
    for position, text in enumerate(types):
        if not is_media_range(text):
            place.at(position).error(
                "must be a media type such as application/pdf, or image/*; to allow any, leave types out"
            )
    return tuple(text.lower() for text in types)


def _thumbnails(sizes: list[str], place: Place) -> dict[str, tuple[int, int]]:
    thumbnails = {}
    for position, text in enumerate(sizes):
        found = _SIZE.fullmatch(text)
        if found and max(map(int, found.groups())) <= MAX_THUMBNAIL_SIDE:
            thumbnails[text] = int(found[1]), int(found[2])
        else:
            place.at(position).error(f"must be a width and a height from 1 to {MAX_THUMBNAIL_SIDE}, such as 128x128")
    return thumbnails
