"""One read tells which of many groups have a row before an order."""

import random

from rbs_core.storage.rows import Row


async def test_it_gives_the_groups_of_a_prefix_whose_first_row_is_early_enough(store, put_rows):
    chance = random.Random(1)
    groups = ["#q", "#q/", "#q/a", "#q/a/parked", "#q/b", "#q/\U0001f600", "#q0", "#p/a"]
    rows = [Row(f"#row/{n}", b"", chance.choice(groups), f"{chance.randrange(100):02}{n}") for n in range(30)]
    assert await store.groups_before("#q/", "99") == set()

    await put_rows(*rows, Row("#q/without a group"))

    for order in ["", "~", *(row.order for row in rows)]:
        expected = {row.group for row in rows if row.group.startswith("#q/") and row.order < order}
        assert await store.groups_before("#q/", order) == expected
