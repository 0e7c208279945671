"""The files that `load` reads, as people and spreadsheets save them, and those that `dump` writes."""

import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rbs_core.cli.rows.documents import DocumentFile, Reading
from rbs_core.cli.rows.writing import write_csv, write_json_array, write_json_lines
from rbs_core.model.document import RESERVED_KEYS
from rbs_core.model.errors import CannotStart
from rbs_core.model.path import is_name
from rbs_core.project.json_schema.field_types import FieldTypes

SCHEMA = {
    "allOf": [{"$ref": "#/$defs/product"}],
    "$defs": {
        "product": {
            "properties": {
                "zip": {"type": "string"},
                "unitPrice": {"anyOf": [{"type": "number"}, {"type": "null"}]},
                "open": {"type": "boolean"},
                "tags": {"type": "array"},
            }
        }
    },
}
TEA = {"zip": "01234", "unitPrice": 1234.5, "open": True, "note": "Çay,\nhot"}
HEADER = "zip,unitPrice,open,note"
ROW = '01234,1234.5,true,"Çay,\nhot"'
TABS = 'zip\tunitPrice\topen\tnote\r\n01234\t1234,5\tTRUE\t"Çay,\nhot"\r\n'


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    file = tmp_path_factory.mktemp("rows") / "rows"

    def rows(content, *schemas, **reading):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(DocumentFile(file, "rows", FieldTypes(schemas), Reading(**reading)))

    return rows


@pytest.fixture(scope="module")
def read(rows):
    """Each row's error or data, by its line."""
    return lambda *arguments, **reading: {row.line: row.error or data_of(row) for row in rows(*arguments, **reading)}


def data_of(row):
    return {name: value for name, value in row.fields.items() if value is not None and name != "_documentKey"}


@pytest.mark.parametrize("schemas", [[SCHEMA], []], ids=["schema", "no schema"])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"{HEADER}\n{ROW}", 2),
        (f"\ufeff{HEADER}\r\n\r\n{ROW}\r\n,,,\r\n\x1a", 3),
        ('sep=;\nzip;unitPrice;open;note\n01234;1.234,50;TRUE;"Çay,\nhot"\n', 3),
        ('sep=~\nzip~unitPrice~open~note\n01234~1234.5~true~"Çay,\nhot"\n', 3),
        (TABS.encode("utf-16"), 2),
        (f"\ufeff{TABS}".encode("utf-16-be"), 2),
        (f"Our products,,,\n\n{HEADER}\n{ROW}\n", 4),
        (f'{HEADER}\n\'01234,"1,234.50",True,"Çay,\nhot"', 2),
        (f"\ufeff\r\n{json.dumps(TEA)}\r\n\r\n", 2),
        (json.dumps([TEA]), 1),
        (f"```json\n{json.dumps([TEA])}\n```\n", 2),
        (f"```csv\n{HEADER}\n{ROW}\n```\n", 3),
        (json.dumps([TEA], indent=2).replace("\n", "\r\n").encode("utf-16"), 2),
        (f"\n{json.dumps(TEA, indent=2)}\n", 2),
    ],
)
def test_each_way_of_saving_gives_the_same_document(rows, schemas, content, line):
    (row,) = rows(content, *schemas)

    assert (row.line, row.fields) == (line, rows(json.dumps(TEA))[0].fields)


def test_the_schema_gives_the_types_and_the_names(read):
    content = 'ZIP,Unit price,open,tags\n12345,007,yes,"[""a""]"\ntrue,NULL,0,'

    assert read(content, SCHEMA) == {
        2: {"zip": "12345", "unitPrice": 7, "open": True, "tags": ["a"]},
        3: {"zip": "true", "open": False},
    }


def test_without_a_schema_one_text_makes_its_column_text(read):
    content = (
        "zip,phone,ip,id,n,city\n12345,+15550100,10.100.100.100,1,1,'s-Hertogenbosch\n01234,1,1,1" + "0" * 20 + ",2.5"
    )

    assert read(content) == {
        2: {
            "zip": "12345",
            "phone": "+15550100",
            "ip": "10.100.100.100",
            "id": "1",
            "n": 1,
            "city": "'s-Hertogenbosch",
        },
        3: {"zip": "01234", "phone": "1", "ip": "1", "id": "1" + "0" * 20, "n": 2.5},
    }
    assert read("n\n1", text_columns=["n"]) == {2: {"n": "1"}}


def test_a_number_that_can_be_read_two_ways_is_never_guessed(read):
    assert "--decimal-mark" in read("a;unitPrice\nx;1.234", SCHEMA)[2]
    assert "--decimal-mark" in read('a,unitPrice\nx,"1,234"', SCHEMA)[2]
    assert read("a;unitPrice\nx;1.234", SCHEMA, decimal_mark=",")[2]["unitPrice"] == 1234
    assert read("a;unitPrice\nx;1.234\ny;0,5", SCHEMA)[2]["unitPrice"] == 1234
    assert read("a,unitPrice\nx,1.234", SCHEMA)[2]["unitPrice"] == 1.234


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,cheap", "must be a number"),
        ("b,1,perhaps", "must be true or false"),
        ("b,1,true,[1", "not valid JSON"),
        ("b,1,true,[],extra", "column 5, which has no name"),
        ("b,1.23457E+17", "lost digits"),
        ("1.23457E+17,1", "lost digits"),
        ("a,2", "same key as line 2"),
        (",2", "has no"),
        ("Jos\xe9,1", "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_spoils_no_other(read, row, cause):
    found = read(f"sku,unitPrice,open,tags\na,1\n{row}\nz,3\n".encode("latin-1"), SCHEMA, key="sku")

    assert cause in found.pop(3)
    assert found == {2: {"sku": "a", "unitPrice": 1}, 4: {"sku": "z", "unitPrice": 3}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"a": 1},\n{"a": 2}', "rows:2: the file ends before its array"),
        ('[{"a": 1},\n{"a": 2\n{"a": 3}]', "rows:3: it is not valid JSON"),
        ('a,b\n1,"2\n3,4\n', "rows:2: a quote"),
        ("a,createdAt\n1,2", "--ignore"),
        ("a,a:json\n1,2", "two columns"),
        ("a,b\n1,2".encode("utf-16")[:-1], "middle of a character"),
        (b"PK\x03\x04\x14\x00\xff", "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_whole(read, content, cause):
    with pytest.raises(CannotStart, match=cause):
        read(content)


def test_a_total_beneath_the_rows_is_reported(read):
    assert "a total" in read("name,n\nTotal,1\nTea,2\nTotal:,3").pop(4)
    assert read("_documentKey,n\na,1\ntotal,2") == {2: {"n": 1}, 3: {"n": 2}}


def test_a_long_array_is_read_in_parts_with_its_lines(read):
    items = [{"n": number, "text": "]," * 200} for number in range(6000)]

    found = read(json.dumps([*items, 7, {"n": float("nan")}], indent=1))

    assert list(found.items())[:-2] == [(2 + 4 * item["n"], item) for item in items]
    assert (found[24002], found[24003][:20]) == ("it is not a JSON object", "it is not valid JSON")


def test_a_row_without_a_key_keeps_its_name_when_others_change_and_equal_rows_stay_apart(rows):
    first = [row.fields["_documentKey"] for row in rows("a,b\nx,1\nx,1\ny,2")]
    second = [row.fields["_documentKey"] for row in rows("b,a\n3,z\n2,y\n1,x\n1,x")]

    assert len(set(first)) == 3
    assert set(first) < set(second)


TRICKY = ["", " ", "'", "''", "=1+1", "'=1", "\t@a", "-", "007", "1e5", "1,5", "TRUE", "null ", "\\N", "[1]", "'90s"]
TRICKY += [
    "a:json",
    "```",
    '"',
    "a;b",
    "a;=1",
    "a;'=1",
    "1;-1\n- 2",
    "sep=;",
    "#",
    "// a",
    "a\rb",
    "a\0",
    "\ufeff",
    "Mar-1",
    "1 234",
    "1.23457E+17",
    "−5",
]
TEXTS = (
    st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8"), max_size=5) | st.text("'=1., e-\n;\"", max_size=5)
)
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False) | st.just(1.234)
VALUES = TEXTS | NUMBERS | st.booleans() | st.lists(TEXTS | st.none()) | st.dictionaries(TEXTS, NUMBERS)
NAMES = st.sampled_from("abc") | TEXTS.filter(lambda name: name not in RESERVED_KEYS)
COLLECTIONS = st.dictionaries(TEXTS.filter(is_name), st.dictionaries(NAMES, VALUES, max_size=4), max_size=4)


@settings(max_examples=150, derandomize=True, deadline=None)
@pytest.mark.parametrize("write", [write_csv, write_json_lines, write_json_array])
@given(collection=COLLECTIONS)
@example(collection={f"k{position}": {"text": text, text: 1} for position, text in enumerate(TRICKY)})
@example(collection={"_documentKey": {"a": "a"}})
def test_a_dump_reads_back_as_the_same_documents(rows, write, collection):
    file = io.BytesIO()
    write(({"_documentKey": key, **data} for key, data in collection.items()), file)

    found = {row.error or row.fields["_documentKey"]: data_of(row) for row in rows(file.getvalue())}

    assert list(found) == list(collection)
    assert json.dumps(found, sort_keys=True) == json.dumps(collection, sort_keys=True)


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "007", "1/2", "SEPT2"]
)
def test_no_text_becomes_a_formula_a_number_or_a_date_in_a_spreadsheet(text):
    file = io.BytesIO()
    write_csv([{"_documentKey": text, "a": text, text: text}, {"_documentKey": "k", "a": "plain", "n": -1}], file)

    header, first, second = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))

    assert first[0] == first[1]
    assert (first[0][0], first[0].replace("'", "")) == ("'", text)
    assert header[2][0] == first[2][0] == '"'
    assert second == ["k", "plain", "", "-1"]


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize("text", ["a;=1", "a; +1", 'a;"=1', "a\t@b", "a,\n=1", "a\r\n- b", "a;;=1;-1"])
def test_no_text_becomes_a_formula_in_a_spreadsheet_that_splits_at_another_character(text, delimiter):
    file = io.BytesIO()
    write_csv([{"_documentKey": text, "a": text, "list": [text], text: text}], file)

    lines = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""), delimiter=delimiter)

    assert [cell for line in lines for cell in line if cell.lstrip(' "').startswith(tuple("=+-@"))] == []


@pytest.mark.parametrize("title", ["Tags", "Unit price,,,"])
def test_a_title_that_is_a_fields_name_is_not_the_header(rows, title):
    assert [data_of(row) for row in rows(f"{title}\n{HEADER}\n{ROW}\n", SCHEMA)] == [TEA]
