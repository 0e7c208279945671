"""A page that several walks fill together costs little more than its own rows."""


async def test_an_indexed_in_reads_each_value_once(shop):
    await shop.index(["owner"])
    await shop.write({f"d{n:03}": {"owner": f"u{n % 3}"} for n in range(300)})
    shop.store.rows_read = 0
    names, _ = await shop.page(where={"owner": {"IN": ["u0", "u1", "u2"]}}, limit=50)
    assert names == [f"d{n:03}" for n in range(50)]
    assert shop.store.rows_read <= 70
