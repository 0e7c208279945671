import re
from dataclasses import dataclass
from functools import lru_cache

from rbs_core.model.errors import BadRequest

CORE = "rbs.core"
ADMIN = "rbs.admin"
MAX_NAME_LENGTH = 256

_NAME = re.compile(r"([\w-]+)\.([\w-]+)\.(request|get|event)\.([\w-]+)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    company: str
    model: str
    type: str
    stem: str
    # `company.model`
    namespace: str
    is_cores: bool


@lru_cache(maxsize=4096)
def parse_action(name: str) -> Action:
    if len(name) > MAX_NAME_LENGTH:
        raise BadRequest(f"an action's name is at most {MAX_NAME_LENGTH} characters")
    match = _NAME.fullmatch(name)
    if match is None:
        raise BadRequest(
            "malformed action: write company.model.type.NAME in letters, digits, _ and -, "
            "where type is request, get or event"
        )
    company, model, kind, stem = match.groups()
    namespace = f"{company}.{model}"
    return Action(name, company, model, kind, stem, namespace, is_cores=namespace in (CORE, ADMIN))
