"""The names that {auto} becomes."""

import re

from rbs_core.model.auto_ids import AutoIds


def test_an_id_is_a_ulid_that_starts_with_its_time():
    assert re.fullmatch("01ARYZ6S41[0-9A-HJKMNP-TV-Z]{16}", AutoIds(lambda: 1_469_918_176_385).next())


def test_ids_sort_as_they_were_made_also_within_a_millisecond():
    times = iter([time for time in range(1000, 1100) for _ in range(30)])
    auto_ids = AutoIds(lambda: next(times))
    made = [auto_ids.next() for _ in range(3000)]
    assert made == sorted(set(made))
    assert len({each[10:20] for each in made}) >= 100
