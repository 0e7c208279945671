"""A delta gives back exactly the data that it was made from, or nothing."""

import random
from contextlib import suppress

import pytest

from rbs_core.storage.deltas import WrongBase, apply_delta, is_delta, make_delta

SEEDS = range(4)


def text(rng):
    """With few letters, the equal start and the equal end of two texts often overlap."""
    letters = rng.choice([b"a", b"ab", bytes(range(256))])
    return bytes(rng.choices(letters, k=rng.choice([0, 1, 2, 7, 8, 9, 100, 5000])))


def edited(rng, data):
    for _ in range(rng.randrange(4)):
        start, end = sorted(rng.choice([0, len(data), rng.randint(0, len(data))]) for _ in range(2))
        data = data[:start] + rng.choice([b"", text(rng), data[start:end] * 2]) + data[end:]
    return data


@pytest.mark.parametrize("seed", SEEDS)
def test_a_delta_and_its_base_give_the_data(seed):
    rng = random.Random(seed)
    for _ in range(200):
        base = text(rng)
        data = edited(rng, base)
        delta = make_delta(data, base)
        assert is_delta(delta)
        assert apply_delta(delta, base) == data


@pytest.mark.parametrize("seed", SEEDS)
def test_another_base_never_gives_other_data(seed):
    rng = random.Random(seed)
    for _ in range(200):
        base = text(rng)
        data = edited(rng, base)
        # The other base may differ only where the delta does not look.
        with suppress(WrongBase):
            assert apply_delta(make_delta(data, base), edited(rng, base)) == data


@pytest.mark.parametrize("place", [0, 5000, 9999], ids=["start", "middle", "end"])
def test_a_small_edit_makes_a_small_delta_that_notices_one_wrong_byte_of_its_base(place):
    base = random.Random(0).randbytes(10_000)
    delta = make_delta(base[:100] + b"one" + base[100:9900] + b"two" + base[9900:], base)
    wrong = bytearray(base)
    wrong[place] ^= 1

    assert len(delta) < 100
    with pytest.raises(WrongBase):
        apply_delta(delta, bytes(wrong))
