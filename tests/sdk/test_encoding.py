import json
import math
import random
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType
from typing import Annotated, Any

import msgspec
import pydantic
import pytest

from rbs_core.sdk.encoding import to_json

NOON = datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=3)))
WRITTEN = "2026-01-01T09:00:00.000Z"


@dataclass
class Plain:
    value: Any


class Packed(msgspec.Struct):
    value: Any


class Model(pydantic.BaseModel, frozen=True):
    value: Any = pydantic.Field(serialization_alias="theValue")


class Typed(pydantic.BaseModel):
    value: datetime | float | None


class WithSet(pydantic.BaseModel):
    models: frozenset[Model]


CONTAINERS = {
    "bare": lambda value: value,
    "nested": lambda value: {"a": [(value,)]},
    "set": lambda value: {value},
    "mapping": lambda value: MappingProxyType({"a": value}),
    "dataclass": Plain,
    "struct": Packed,
    "model": lambda value: Model(value=value),
    "typed model": lambda value: Typed(value=value),
    "root model": lambda value: pydantic.RootModel[list[Any]]([value]),
    "all in a model": lambda value: Plain(Model(value={1: [Plain(Model(value={value}))]})),
    "set of models": lambda value: WithSet(models=[Model(value=value)]),
}


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_a_time_is_written_in_utc_at_a_fixed_width(wrap):
    assert f'"{WRITTEN}"'.encode() in to_json(wrap(NOON))


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("number", [math.nan, -math.inf, Decimal("NaN")])
def test_a_number_that_json_lacks_raises(wrap, number):
    with pytest.raises(ValueError, match="cannot be sent as JSON"):
        to_json(wrap(number))


def test_the_texts_of_times_sort_as_the_times_do():
    chance = random.Random(12)
    moments = [
        (
            NOON + timedelta(milliseconds=chance.randrange(10) * chance.choice([1, 500, 10**9, -(10**12) * 5]))
        ).astimezone(timezone(timedelta(minutes=chance.randrange(-720, 720))))
        for _ in range(500)
    ]
    assert [datetime.fromisoformat(text) for text in sorted(json.loads(to_json(moments)))] == sorted(moments)


def test_a_naive_time_is_local_time(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-3")
        time.tzset()
        written = to_json([NOON.replace(tzinfo=None), Model(value=NOON.replace(tzinfo=None))])
    time.tzset()
    assert json.loads(written) == [WRITTEN, {"theValue": WRITTEN}]


def test_text_dates_and_a_models_own_forms_are_left_alone():
    class Own(pydantic.BaseModel):
        text: str = NOON.isoformat()
        day: date = date(2026, 1, 1)
        year: Annotated[datetime, pydantic.PlainSerializer(lambda at: f"{at:%Y}", when_used="json")] = NOON
        password: pydantic.SecretStr = pydantic.SecretStr("hidden")
        left_out: float = pydantic.Field(math.nan, exclude=True)
        by_time: dict[datetime, int] = {NOON: 1}

    assert json.loads(to_json(Own())) == {
        "text": NOON.isoformat(),
        "day": "2026-01-01",
        "year": "2026",
        "password": "**********",
        "by_time": {WRITTEN: 1},
    }


def test_times_sort_and_filter_in_a_query(core):
    for name, at in [("third", datetime(2026, 1, 1, 10, 0, 0, 500_000, UTC)), ("first", NOON)]:
        core.admin.put(f"/times/{name}", {"at": at})
    core.admin.put("/times/second", {"at": datetime(2026, 1, 1, 10, tzinfo=UTC)})
    assert [each.id for each in core.admin.query("/times", order_by="at")] == ["first", "second", "third"]
    assert [each.id for each in core.admin.query("/times", {"at": {"EQ": NOON.astimezone(UTC)}})] == ["first"]


def test_a_query_gives_each_document_once_while_the_loop_moves_them(core):
    # Three of them fill a page.
    for n in range(7):
        core.admin.put(f"/moved/{n}", {"rank": n, "filler": "x" * 300_000})
    given = []
    for document in core.admin.query("/moved", order_by="rank", limit=20):
        given.append(document.id)
        core.admin.put(document.path, increment={"rank": 100})
    assert given == list("0123456")


def test_a_documents_deadline_is_in_its_meta(core):
    meta = core.admin.put("/deadlines/soon", ttl=60)
    assert core.admin.get(meta.path).expires_at == meta.expires_at == meta.updated_at + timedelta(seconds=60)
    assert core.admin.put("/deadlines/never").expires_at is None


@pytest.mark.parametrize("key", [math.nan, math.inf, -math.inf, Decimal("NaN"), Decimal("-Infinity")], ids=str)
def test_a_number_that_is_not_finite_is_refused_as_a_key_too(key):
    with pytest.raises(ValueError, match="cannot be sent"):
        to_json({key: 1})
