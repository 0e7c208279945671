"""Inputs that are nearly right, as those get furthest into a parser."""

import copy
import io
import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

AWKWARD_TEXTS = (
    *("", " ", ".", "..", "/", "//", "*", "$", "$.", "#", "%", "\0", "\n", "é", "\U0010ffff", "1e999", "007", "²"),
    *("{auto}", "{x}", "{x=**}", "{", "}", "{$.context.userId}", "$PARAM(a)", '$ENV(a, "b")', "$ENV(", "$..*", "$[0"),
    *("$.context.userId", "$.old.a", "/a", "/a/b", "a.b", "createdAt", "_documentKey", "http://[", "x" * 1100),
)
AWKWARD_NUMBERS = (0, -1, 1, 0.5, -0.0, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324)
OPERATORS = ("EQ", "NE", "LK", "NL", "GT", "GTE", "LT", "LTE", "IN", "NIN", "EX", "IS", "LN", "CONTAINS", "all")

awkward = st.sampled_from(AWKWARD_TEXTS)
texts = awkward | st.text(max_size=12) | st.lists(awkward, max_size=4).map("".join)
numbers = st.sampled_from(AWKWARD_NUMBERS) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
scalars = st.none() | st.booleans() | numbers | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=6
)
paths = st.lists(st.sampled_from(["notes", "a"]) | texts, max_size=12).map("/".join)


def conditions(fields):
    operands = scalars | st.lists(scalars, max_size=3) | values
    tests = st.dictionaries(st.sampled_from(OPERATORS), operands, min_size=1, max_size=2)
    return st.dictionaries(st.sampled_from(fields), tests, max_size=2)


def encoded(value):
    return json.dumps(value).encode()


@st.composite
def mutated(draw, original, replacements=values):
    """A copy of a JSON value in which a few parts are replaced, edited, renamed or left out."""
    root = [copy.deepcopy(original)]
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(root))
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        change = draw(st.sampled_from(["replace", "edit", "rename", "remove"]))
        if change == "edit" and isinstance(holder[key], str):
            cut = draw(st.integers(0, len(holder[key])))
            holder[key] = holder[key][:cut] + draw(texts) + holder[key][cut:]
        elif change == "rename" and isinstance(holder, dict):
            holder[draw(texts)] = holder.pop(key)
        elif change == "remove" and holder is not root:
            del holder[key]
        else:
            holder[key] = draw(replacements)
    return root[0]


@st.composite
def damaged(draw, original):
    """A copy of some bytes in which a few runs are replaced."""
    syntax = st.sampled_from([bytes([byte]) for byte in b"\"'\\{}[]:,&*!|>-?#%= \t\r\n\0\xff0"])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(original)))
        original = original[:start] + draw(syntax | st.binary(max_size=4)) + original[start + draw(st.integers(0, 4)) :]
    return original


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def edited(original):
    """A text in which a few runs are replaced."""
    spliced = st.builds(
        lambda cut, length, text: original[:cut] + text + original[cut + length :],
        st.integers(0, len(original)),
        st.integers(0, 3),
        texts | st.text("0123456789-+*/,:.", max_size=3) | st.just("9" * 5000),
    )
    return spliced | damaged(original.encode()).map(lambda text: text.decode(errors="replace"))


def near(*originals):
    """One of these texts, mostly edited."""
    return st.sampled_from(originals).flatmap(lambda original: edited(original) | st.just(original))


def image(image_format):
    """A small picture with an orientation, as a camera saves it."""
    picture, content, exif = Image.linear_gradient("L").resize((12, 8)).convert("RGB"), io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture.save(content, image_format, exif=exif)
    return content.getvalue()


def examples(times):
    """Settings for so many times the profile's number of examples."""
    return settings(max_examples=max(int(settings().max_examples * times), 1), suppress_health_check=list(HealthCheck))
