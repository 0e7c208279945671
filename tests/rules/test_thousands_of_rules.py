"""The indexes over a template's entries find what trying each entry would, and pass over the rest."""

import fnmatch
import random
from ipaddress import ip_address, ip_network

import pytest
from msgspec.structs import replace

from rbs_core.model.action_patterns import ActionIndex, ActionPatterns
from rbs_core.model.addresses import Networks
from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import parse_path_pattern
from rbs_core.rules.conditions import Combination
from rbs_core.rules.context import Data, RuleContext
from rbs_core.rules.decisions import UNDECIDED, every, some
from tests.queries.in_process import call_to
from tests.rules.definitions import define, rule

VALUES = ["a", "b", "1", 1, 1.0, 2, True, False]
FIELDS = ["path.x", "path.y", "old.n", "old.m", "context.culture", "context.tokenPayload.roles"]
STORED = [b"{}", b'{"n":1,"m":"a"}', b'{"n":true,"m":["a",2,{}]}', b'{"n":"b","m":{"a":1}}', b'{"n":2.0,"m":null}']


def random_entry(chance):
    def test():
        operator = chance.choice(["EQ", "EQ", "EQ", "IN", "CONTAINS", "LK"])
        return {
            operator: chance.choices(VALUES, k=chance.choice([2, 20])) if operator == "IN" else chance.choice(VALUES)
        }

    return {field: test() for field in chance.sample(FIELDS, chance.choice([1, 2, 2, 3]))}


def random_definition(chance):
    def path_rule(grants):
        entries = [random_entry(chance) for _ in range(chance.choice([1, 1, 6]))]
        return rule(*entries, read=grants, overrides=not grants and chance.random() < 0.2)

    path = chance.choice(["/c/{x}/d/{y}", "/c/{y}/d/{x}", "/c/a/{x}/{y}", "/c/{x}/{y=**}"])
    return define(path, *(path_rule(chance.random() < 0.7) for _ in range(chance.choice([0, 0, 6]))), path_rule(True))


def holds(each, context):
    if isinstance(each, Combination):
        return (every if each.needs_all else some)(holds(part, context) for part in each.rules)
    return each.evaluate(context)


def by_trying_each(definitions, context):
    grants, overrides = [], []
    for definition in definitions:
        matches, possible = definition.path.matches(context.names), {False}
        if matches is False:
            continue
        for path_rule in reversed(definition.path_rules):
            if (decision := holds(path_rule.rule, context)) is not False:
                possible = {path_rule.grants} | (set() if decision else possible)
        grants.append(every([matches, possible.pop() if len(possible) == 1 else UNDECIDED]))
        overrides += [every([matches, holds(each.rule, context)]) for each in definition.overriding]
    return every([some(grants), {True: False, False: True, UNDECIDED: UNDECIDED}[some(overrides)]])


def test_many_rules_decide_as_trying_each_would():
    chance, outcomes = random.Random(1), set()
    for _ in range(10):
        call = call_to(accessDefinitions=[random_definition(chance) for _ in range(chance.choice([2, 20]))])
        for _ in range(60):
            call.caller = replace(call.caller, roles=tuple(chance.sample("ab1", chance.randrange(3))))
            call.request.culture = chance.choice(["", "a", "1"])
            names = ("c", chance.choice("ab1z"), "d", chance.choice(["a", "b", "z", None]))
            old = chance.choice([None, *map(Data, STORED)])
            context = RuleContext(call, names, old, assumes_old_denies=chance.random() < 0.1)
            decision = call.project.access.evaluate("read", context)
            assert decision is by_trying_each(call.project.access.definitions["read"], context)
            outcomes.add(decision)
    assert outcomes == {True, False, UNDECIDED}


def for_role(number):
    return {"context.caller": {"EQ": "unknown"}, "context.tokenPayload.roles": {"EQ": f"r{number}"}}


@pytest.mark.parametrize(
    "definitions",
    [
        [define(f"/c/{{x}}/d{n}/{{y}}", rule(for_role(7))) for n in range(50)],
        [define("/c/{x}/d7/{y}", rule(for_role(n))) for n in range(50)],
        [define("/c/{x}/d7/{y}", *(rule(for_role(n)) for n in range(50)))],
        [define("/c/{x}/d7/{y}", rule(*map(for_role, range(50))))],
    ],
    ids=["paths", "definitions", "path rules", "entries"],
)
def test_the_rules_for_other_paths_and_roles_are_not_evaluated(definitions):
    call = call_to(accessDefinitions=definitions)
    call.caller = replace(call.caller, roles=("r7",))
    context = RuleContext(call, ("c", "x", "d7", "y"))
    [definition] = call.project.access.granting["read"].candidates(context)
    [path_rule] = definition.path_rule_index.candidates(context)
    assert path_rule.rule.needs_all or len(path_rule.rule.candidates(context)) == 1
    assert call.project.access.evaluate("read", context) is True


def test_a_path_index_finds_the_patterns_that_match_in_their_order():
    chance = random.Random(2)

    def pattern():
        names = [chance.choice(["a", "b", f"{{x{place}}}"]) for place in range(chance.randrange(5))]
        return parse_path_pattern("/" + "/".join(names + ["{rest=**}"] * chance.randrange(2)))

    patterns = [pattern() for _ in range(100)]
    index = PathIndex((each, place) for place, each in enumerate(patterns))
    for _ in range(300):
        names = chance.choices(["a", "b", "c", None], k=chance.randrange(6))
        assert index.matching(names) == [at for at, each in enumerate(patterns) if each.matches(names) is not False]


def test_an_action_index_finds_the_first_pattern_that_matches():
    chance = random.Random(3)
    for _ in range(20):
        patterns = ["".join(chance.choices("aab.c*", k=chance.randint(3, 6))) for _ in range(50)]
        index, joined = ActionIndex((each, place) for place, each in enumerate(patterns)), ActionPatterns(patterns)
        for _ in range(50):
            name = "".join(chance.choices("ab.c", k=chance.randint(1, 6)))
            first = next((place for place, each in enumerate(patterns) if fnmatch.fnmatchcase(name, each)), None)
            assert (index.first(name), joined.match(name)) == (first, first is not None)


@pytest.mark.parametrize("address", ["10.1.2.3", "10.2.0.1", "192.0.2.7", "192.0.2.8", "2001:db8::1", "::a01:203"])
def test_an_address_is_found_among_networks_of_several_sizes(address):
    networks = [ip_network(each) for each in ("10.1.0.0/16", "10.3.0.0/16", "192.0.2.7/32", "2001:db8::/32")]
    assert (address in Networks(networks)) == any(ip_address(address) in each for each in networks)
