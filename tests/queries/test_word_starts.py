"""A search for a start that very many words have, as while a user types."""


async def test_its_pages_are_in_order_and_the_first_does_not_read_every_word(shop):
    await shop.configure(indexes=[{"collection": "/items", "search": ["title", "body"]}])
    fields = ["title", "title", "body"]
    await shop.write({f"d{n}": {fields[n % 3]: " ".join(f"w{n}x{k}" for k in range(12))} for n in range(300)})
    expected = [f"d{n}" for n in sorted(range(300), key=lambda n: (n % 3 == 2, -n))]
    shop.store.rows_read = 0
    assert (await shop.page(search="w", limit=10))[0] == expected[:10]
    assert shop.store.rows_read < 1200
    assert await shop.names(search="w", limit=70) == expected
