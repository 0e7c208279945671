"""A damaged file of rows, or a damaged entry in the catalog of backups, is read or is refused with a message."""

import asyncio
from contextlib import suppress

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rbs_core.backup.file import DamagedExport
from rbs_core.backup.repository import Repository
from rbs_core.cli.rows.documents import DocumentFile, Reading
from rbs_core.model.errors import CannotStart
from rbs_core.project.json_schema.field_types import FieldTypes
from tests.fuzz.strategies import damaged, encoded, examples, mutated, near

CSV = 'Products\n_documentKey,zip,price,open,"""a""":json\na,01234,"1,234.50",true,[1]\nb,\'=1,1e3,no,"{""a"":1}"\n'
ROWS = [{"_documentKey": "a", "zip": "01234", "price": 1.5}, {"_documentKey": 7, "tags": [{"a": None}]}]
TEXTS = (
    CSV,
    "sep=;\nzip;price\n1;1.234,5\n2;(3)\nTotal;4\n",
    encoded(ROWS).decode(),
    "\n".join(encoded(row).decode() for row in ROWS),
    '```\n// A note\n{\n"price": 1\n}\n```',
)
TYPES = [{"properties": {"zip": {"type": "string"}, "price": {"type": "number"}, "open": {"type": "boolean"}}}]
NAME = "20260101T000000Z-1"
ENTRY = {"name": NAME, "madeAt": "2026-01-01T00:00:00.000Z", "exportBytes": 10, "fileBytes": 0}
DEEP = b'{"a":' + b"[" * 100_000

row_files = st.one_of(
    near(*TEXTS).map(str.encode),
    st.sampled_from(TEXTS).flatmap(lambda text: damaged(text.encode()) | damaged(text.encode("utf-16"))),
    mutated(ROWS).map(encoded),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@examples(4)
@given(row_files, st.sampled_from([[], TYPES]), st.sampled_from(["", "zip"]))
@example(DEEP, [], "")
def test_each_row_is_a_document_or_has_an_error(folder, content, schemas, key):
    (folder / "rows").write_bytes(content)
    with suppress(CannotStart):
        file = DocumentFile(folder / "rows", "rows", FieldTypes(schemas), Reading(key=key))
        rows = list(file)
        assert len(rows) == file.count
        for row in rows:
            assert row.error.isprintable()
            assert row.error or isinstance(row.fields["_documentKey"], str)
            assert msgspec.json.decode(msgspec.json.encode(row.fields)) == row.fields


@given(mutated(ENTRY).map(encoded) | damaged(encoded(ENTRY)))
@example(encoded(ENTRY))
@example(DEEP)
def test_an_entry_of_the_catalog_is_read_or_passed_over(folder, content):
    async def read():
        repository = Repository(folder.as_uri())
        listed = await repository.backups()
        for backup in listed:
            with suppress(DamagedExport):
                await repository.read_export(backup, lambda stream: stream.read())
        return [backup.name for backup in listed]

    for name, text in {f"rbs-catalog/{NAME}.json": content, f"rbs-exports/{NAME}.gz": b"0123456789"}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text)
    names = asyncio.run(read())
    assert names == [NAME] or (names == [] and content != encoded(ENTRY))
