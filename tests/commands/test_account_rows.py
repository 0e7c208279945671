"""The files that `accounts import` reads, as people, databases and spreadsheets save them."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbs_core.cli.account_rows import Columns, accounts_in, field_of
from rbs_core.cli.rows.files import RowFile
from rbs_core.model.errors import CannotStart

ARGON2 = "$argon2id$v=19$m=19456,t=2,p=1$c2FsdHNhbHQ$aGFzaGhhc2g"
ADA = {"userId": "007", "email": "ada@example.com", "passwordHash": ARGON2, "disabled": False}
HEADER = "userId,email,passwordHash,disabled"
ROW = f'007,ada@example.com,"{ARGON2}",false'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("rows") / "users.txt"

    def read(content, ignored=()):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        rows = RowFile(file, lambda column: field_of(column) is not None)
        accounts = accounts_in(rows, Columns(ignored))
        return {row.line: row.error or row.fields for row in accounts}

    return read


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"{HEADER}\n{ROW}", 2),
        (f"\ufeff{HEADER}\r\n{ROW}\r\n\x1a", 2),
        (f"{HEADER}\r{ROW}\r", 2),
        (f"sep=;\nuserId;email;passwordHash;disabled\n007;ada@example.com;{ARGON2};FALSE\n", 3),
        (f"User ID\tE-mail\tpassword_hash\tDisabled\n007\t ada@example.com\xa0\t{ARGON2}\tno\n", 2),
        (f"Our users,,,\n\n,,,\n{HEADER}\n,,,\n\n{ROW}\n\ufeff{HEADER}\n", 7),
        (f",{HEADER},,\n,{ROW},,\n", 2),
        (f"{HEADER},claims,username,roleNames\n{ROW},null,\\N\n", 2),
        (f'{HEADER.replace(",", ", ")}\n007, ada@example.com, "{ARGON2}", f\n', 2),
        (f"\ufeff\r\n{json.dumps(ADA)}\r\n\r\n", 2),
        (json.dumps(ADA | {"disabled": 0, "username": None, "newPassword": ""}), 1),
        (f"{HEADER}\n{ROW}".encode("utf-16"), 2),
        (json.dumps([ADA], indent=2), 2),
    ],
)
def test_each_way_of_saving_gives_the_same_account(read, content, line):
    assert read(content) == {line: ADA}


@pytest.mark.parametrize("roles", ['"a, b"', "a;b", '"[""a"", ""b""]"'])
def test_cells_become_lists_and_objects_and_a_password_keeps_its_spaces(read, roles):
    rows = read(f'username,roleNames,claims,newPassword\nada,{roles},"{{""n"":\n1}}", two words \nbob,')

    ada = {"username": "ada", "roleNames": ["a", "b"], "claims": {"n": 1}, "newPassword": " two words "}
    assert rows == {2: ada, 4: {"username": "bob"}}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"8,bob@example.com,{ARGON2},false", "column 5, which has no name"),
        (f'8,bob@example.com,,"{ARGON2}"', "disabled must be true or false"),
        ("8,ADA@example.com", "the same email as line 2"),
        ("1.23457E+17,bob@example.com", "as a number"),
        ("12.0,bob@example.com", "as a number"),
        ("(2 rows)", "a note or a total"),
        ("Total,,,", "a note or a total"),
        ("NULL,bob@example.com", "the word null"),
        (",,,true", "no userId, email or username"),
        ('8,"bob"@example.com', "not valid CSV"),
        ("Jos\xe9", "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_spoils_no_other(read, row, cause):
    rows = read(f"{HEADER}\n{ROW}\n{row}\n,last@example.com\n".encode("latin-1"))

    assert cause in rows[3]
    assert "argon2" not in rows.pop(3)
    assert rows == {2: ADA, 4: {"email": "last@example.com"}}


@pytest.mark.parametrize(
    ("line", "cause"), [('{"email": ', "not valid JSON"), ("[1]", "not a JSON object"), ('{"pass": 1}', "--ignore")]
)
def test_a_bad_json_line_spoils_no_other(read, line, cause):
    rows = read(f'{{"userId": 1}}\n{line}\n{{"userId": "3", "Name": "Al"}}', ignored=["name"])

    assert cause in rows.pop(2)
    assert rows == {1: {"userId": "1"}, 3: {"userId": "3"}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "is empty"),
        (ROW, "no header"),
        (json.dumps(ADA).encode("utf-16-le"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00\xff", "not UTF-8"),
        ("email,email\n", "two columns"),
        (f'{HEADER}\n"8\n9\n10\n', ":2: a quote"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(CannotStart, match=cause):
        read(content)


@given(password=st.text(st.characters(codec="utf-8", exclude_characters="\0")), delimiter=st.sampled_from(",;\t|"))
def test_any_password_survives_csv(read, password, delimiter):
    password, text = f"{password}password{password}", io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["username", "newPassword"], ["ada", password]])

    assert read(text.getvalue()) == {2: {"username": "ada", "newPassword": password}}
