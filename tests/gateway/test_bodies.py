"""A body reads back whole however it arrives, and is refused past its limit or if it breaks off."""

import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbs_core.gateway.bodies import read_whole
from rbs_core.model.errors import BadRequest, TooLarge

sizes = st.lists(st.sampled_from([0, 1, 1000, 128 << 10, 200_000]), min_size=1, max_size=5)


def read(parts, max_bytes, is_cut=False):
    messages = [{"type": "http.request", "body": part, "more_body": True} for part in parts]
    messages[-1] |= {"type": "http.disconnect"} if is_cut else {"more_body": False}

    async def receive():
        return messages.pop(0)

    return asyncio.run(read_whole(receive, max_bytes, "too large"))


@given(sizes.filter(any))
def test_a_body_is_whole_or_refused(sizes):
    chance = random.Random(1)
    parts = [chance.randbytes(size) for size in sizes]

    assert read(parts, sum(sizes)) == b"".join(parts)
    with pytest.raises(TooLarge):
        read(parts, sum(sizes) - 1)
    with pytest.raises(BadRequest):
        read(parts, sum(sizes), is_cut=True)
