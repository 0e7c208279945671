"""Keeps the check of a large value from holding up other calls.

Such a check runs in a thread. That alone would not do, as the validator keeps the interpreter's lock until it returns.
So a schema is given a keyword that calls into Python for each object and array, where the lock can change hands.
"""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from rbs_core.project.json_schema.parts import SchemaParts, children_of

T = TypeVar("T")

# Up to this much JSON, the costliest schemas take about 40 ms.
LARGE_BYTES = 32 << 10
SWITCH_POINT = "x-rbs-switch-point"

# More threads would check no faster, and the event loop would wait behind each of them for the lock.
_THREAD = ThreadPoolExecutor(1, "schemas")


async def off_loop_if_large(size: int, check: Callable[..., T], *arguments: Any) -> T:
    """Calls `check`, which applies schemas to a value whose JSON has `size` bytes."""
    if size <= LARGE_BYTES:
        return check(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_THREAD, check, *arguments)


def with_switch_points(schema: Any) -> Any:
    """A schema that the same values fit, with the keyword in each part that holds other parts."""
    # Unlike `deepcopy`, this separates what YAML's aliases share, such as a part and a `const`.
    copy = json.loads(json.dumps(schema))
    for _, part in SchemaParts(copy).mappings():
        if children_of(part):
            part[SWITCH_POINT] = True
    return copy


class SwitchPoint:
    """The keyword, which every value fits."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        pass

    def validate(self, instance: Any) -> None:
        pass
