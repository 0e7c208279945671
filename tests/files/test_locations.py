"""A folder and a bucket do the same."""

import random

import pytest

from rbs_core.files.blob_store import BlobStore
from rbs_core.files.locations.interface import MissingBytes
from rbs_core.files.locations.opening import open_location
from rbs_core.files.locations.s3 import PART_BYTES
from rbs_core.model.errors import CannotStart


@pytest.fixture
def blobs(location, monkeypatch):
    for name, value in location.env.items():
        monkeypatch.setenv(name, value)
    return BlobStore(open_location(location.url, "--files-url", 20))


async def in_blocks(content, size=700_001):
    for start in range(0, len(content), size):
        yield content[start : start + size]


async def read(blobs, blob_id, start, end):
    return b"".join([block async for block in blobs.read(blob_id, start, end)])


@pytest.mark.parametrize("size", [0, 1, PART_BYTES, 2 * PART_BYTES + 1])
async def test_any_range_reads_back(blobs, location, size):
    chance = random.Random(size)
    content = chance.randbytes(size)

    await blobs.write("b1", in_blocks(content))

    assert location.held_bytes() == size
    edges = [min(edge, size) for edge in (0, 1, PART_BYTES - 1, PART_BYTES, PART_BYTES + 1, size)]
    for start, end in [(0, size), *(sorted(chance.choices(edges, k=2)) for _ in range(8))]:
        assert await read(blobs, "b1", start, end) == content[start:end]


async def test_a_removal_takes_one_blob_with_its_thumbnails_and_may_be_repeated(blobs, location):
    for blob_id in ("aa", "aaa"):
        await blobs.write(blob_id, in_blocks(b"12345"))
        await blobs.put_thumbnail(blob_id, "8x8", b"123")

    for _ in range(2):
        await blobs.remove(["aa", "never"])

    assert location.held_bytes() == 8
    assert [await blobs.get_thumbnail(blob_id, "8x8") for blob_id in ("aa", "aaa")] == [None, b"123"]
    with pytest.raises(MissingBytes):
        await read(blobs, "aa", 0, 5)


async def test_a_removal_that_is_told_the_sizes_leaves_no_part(blobs, location):
    sizes = {"a0": 0, "a1": 1, "a2": PART_BYTES, "a3": PART_BYTES + 1}
    for blob_id, size in {**sizes, "unknown": PART_BYTES + 1, "kept": 5}.items():
        await blobs.write(blob_id, in_blocks(bytes(size)))
    await blobs.put_thumbnail("a1", "8x8", b"123")

    for _ in range(2):
        await blobs.remove([*sizes, "unknown"], sizes)

    assert location.held_bytes() == 5


async def test_bytes_that_are_cut_short_are_an_error(blobs):
    await blobs.write("b1", in_blocks(b"x" * PART_BYTES))

    with pytest.raises(MissingBytes):
        await read(blobs, "b1", 0, PART_BYTES + 1)


@pytest.mark.parametrize("url", ["/srv/files", "file://srv/files", "file:files", "s3://", "s3://key:hunter2@bucket"])
def test_another_url_is_refused_without_being_quoted(url):
    with pytest.raises(CannotStart, match="file:///folder") as refused:
        open_location(url, "--files-url", 1)

    assert "hunter2" not in str(refused.value)
