"""Whatever a field or a header holds, its parser gives a sound value or its own error."""

import itertools
import re
from contextlib import suppress
from datetime import datetime
from email.headerregistry import Address

from hypothesis import given
from hypothesis import strategies as st

from rbs_core.accounts.fields import parse_email, parse_username
from rbs_core.accounts.password_hashes import make_hash, matches, parse_hash
from rbs_core.documents.queries.words import TextSearch, stored_words
from rbs_core.files.download_replies import parse_range
from rbs_core.files.errors import RangeNotSatisfiable
from rbs_core.model.clock import LATEST, iso_time, parse_time
from rbs_core.model.cron import BadCron, Cron
from rbs_core.model.errors import BadRequest
from rbs_core.model.mail_addresses import parse_sender
from rbs_core.model.media_types import parse_content_type
from tests.fuzz.strategies import near, texts

CRON_FIELDS = ("*", "*", "*", "0", "1", "2", "29", "*/7", "5-1", "1-5/2", "L", "LW", "5L", "1#5", "FEB", "SAT-SUN", "?")
ZONES = ("UTC", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "America/Santiago")
BCRYPT = "$2b$04$" + "." * 53
CHEAP_COST = {"bcrypt": 5, "argon2": 2000}

cron_lines = st.lists(st.sampled_from(CRON_FIELDS), min_size=5, max_size=6).map(" ".join)


@given(cron_lines | cron_lines.flatmap(near), st.sampled_from(ZONES), st.integers(1_300_000_000_000, 4_000_000_000_000))
def test_a_cron_line_is_refused_or_keeps_falling_due(line, zone, moment):
    with suppress(BadCron):
        times = [moment, *itertools.islice(Cron(line, zone).times_after(moment), 3)]
        assert times == sorted(set(times))


@given(near("2026-02-28T23:59:59.125+03:00", "0001-01-01T00:00:00Z", "9999-12-31t23:59:60z", "2024-02-29"))
def test_a_time_is_refused_or_is_read_as_the_standard_library_reads_it(text):
    try:
        moment, is_exact = parse_time(text)
    except ValueError:
        return
    if 0 <= moment <= LATEST:
        assert parse_time(iso_time(moment)) == (moment, True)
    if is_exact and len(text) > len("2024-02-29") and not text.startswith("0000"):
        assert round(datetime.fromisoformat(text.upper()).timestamp() * 1000) == moment


@given(near("Ada.Lovelace+x@shop.example", " a@b ", "=?utf-8?q?a?=@b.c"))
def test_an_email_is_refused_or_means_the_same_in_a_header(text):
    with suppress(BadRequest):
        email = parse_email(text)
        assert Address(addr_spec=email).addr_spec == email == parse_email(email)


@given(near("Shop <hello@shop.example>", '"A, b" <a@b.c>', "=?utf-8?q?Sh=C3=B6p?= <a@b.c>", "g: a@b.c;"))
def test_a_sender_is_refused_or_fits_on_one_line(text):
    sender = parse_sender(text)
    assert sender is None or not re.search("[\r\n\0]", str(sender))


@given(near("Ada_1.x-y"))
def test_a_username_is_refused_or_has_one_form(text):
    with suppress(BadRequest):
        assert parse_username(parse_username(text)) == text.strip().lower()


@given(near(BCRYPT, re.sub(r"\$[^$]+\$[^$]+$", f"${'A' * 22}${'B' * 42}A", make_hash("password", 8))), texts)
def test_a_password_hash_is_refused_or_can_be_checked(text, password):
    with suppress(BadRequest):
        settings = parse_hash(text)
        if settings.cost <= CHEAP_COST[settings.family]:
            assert not matches(password, text, is_imported=True)


@given(near("Straße ılık 東京都 ﬁn", "ｶﾞ 한글 ǅ ᾳ") | st.text(max_size=20))
def test_a_search_is_refused_or_its_words_are_among_those_of_the_same_text(text):
    with suppress(BadRequest):
        assert set(TextSearch(text, ["title"]).words) <= stored_words(text)


@given(near("bytes=2-7", "bytes=-3", "bytes=0-1,4-5"), st.integers(0, 12))
def test_a_range_is_ignored_refused_or_within_the_file(header, size):
    with suppress(RangeNotSatisfiable):
        if found := parse_range(header, size):
            assert 0 <= found[0] < found[1] <= size


@given(near('Text/Plain; a="b\\"c"; charset=UTF-8', "image/svg+xml"))
def test_a_content_type_is_refused_or_can_stand_in_a_header(header):
    with suppress(BadRequest):
        media_type, charset = parse_content_type(header)
        assert re.fullmatch("[!-~]+", media_type + charset)
        assert parse_content_type(f'{media_type}; charset="{charset}"') == (media_type, charset)
