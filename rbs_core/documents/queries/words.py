"""Text search: what a word is, and which documents hold the words of a search."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import regex

from rbs_core.documents.queries.fields import Document, reader_of
from rbs_core.model.errors import BadRequest

MAX_WORDS = 16
MAX_SEARCH_LENGTH = 10_000

_ACCENTS = regex.compile(r"[\u0300-\u036f]+")
_IN_A_WORD = r"[\p{L}\p{M}\p{N}]"
# The scripts that put no space between words, with the signs that kana and Han share and so belong to no one script.
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3006\u3031-\u3035\u303c\u3099\u309a\u30fc]"
)
_RUNS = regex.compile(f"([{_IN_A_WORD}--{_UNSPACED}]+)|([{_IN_A_WORD}&&{_UNSPACED}]+)", regex.VERSION1)
# The same for folded ASCII text, several times as fast.
_ASCII_WORDS = re.compile("[a-z0-9]+")
# Normalizing sorts each run of marks in quadratic time, so a text is folded piece by piece. A piece takes along what
# may combine with its end: marks, halfwidth voicing signs and Hangul letters.
_PIECES = regex.compile(r".{1,200}[\p{M}\uff9e-\uffdc\u1100-\u11ff\u3131-\u318e]{0,100}", regex.DOTALL)


class TextSearch:
    """The `search` of a query, on the fields that the collection's search entry lists."""

    def __init__(self, text: str, fields: Sequence[str]) -> None:
        if len(text) > MAX_SEARCH_LENGTH:
            raise BadRequest(f"search is longer than {MAX_SEARCH_LENGTH} characters; shorten it")
        self.fields = tuple(fields)
        # The last may be just the start of a word.
        self.words = list(_words(_fold(text), is_stored=False))
        if len(self.words) > MAX_WORDS:
            raise BadRequest(f"search has more than {MAX_WORDS} words; shorten it")
        self._readers = [reader_of(field) for field in fields]

    def relevance(self, document: Document) -> int | None:
        """The place of the first field that holds all the words, or one past the last if they do only together.

        None if the document does not match.
        """
        if not self.words:
            return None
        found_in_any: set[int] = set()
        for place, read in enumerate(self._readers):
            found = self._found_in(_fold(text_in(read(document))))
            if len(found) == len(self.words):
                return place
            found_in_any |= found
        return len(self.fields) if len(found_in_any) == len(self.words) else None

    def _found_in(self, folded: str) -> set[int]:
        """The places of the search's words that a text holds."""
        if not any(word in folded for word in self.words):
            return set()
        held = set(_words(folded, is_stored=True))
        found = {place for place, word in enumerate(self.words) if word in held}
        if any(word.startswith(self.words[-1]) for word in held):
            found.add(len(self.words) - 1)
        return found


def text_in(value: Any) -> str:
    """What a search sees of a field: a text, or the texts of a list."""
    if isinstance(value, list):
        return " ".join([item for item in value if isinstance(item, str)])
    return value if isinstance(value, str) else ""


def stored_words(text: str) -> set[str]:
    """The words by which a stored text is found."""
    return set(_words(_fold(text), is_stored=True))


def is_longer_than(text: str, most: int) -> bool:
    """Whether a text has more characters, as it stands or once folded. One character can become eighteen."""
    if len(text) > most or text.isascii():
        return len(text) > most
    lengths = (len(_fold_piece(piece)) for piece in _PIECES.findall(text))
    return any(length > most for length in accumulate(lengths))


def _fold(text: str) -> str:
    """Takes away the differences of case, accents and form."""
    if text.isascii():
        return text.lower()
    return "".join([_fold_piece(piece) for piece in _PIECES.findall(text)])


def _fold_piece(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).upper().casefold()))


def _words(folded: str, *, is_stored: bool) -> Iterable[str]:
    return _ASCII_WORDS.findall(folded) if folded.isascii() else _words_in_any_script(folded, is_stored=is_stored)


def _words_in_any_script(folded: str, *, is_stored: bool) -> Iterator[str]:
    for run in _RUNS.finditer(folded):
        spaced, unspaced = run.groups()
        if spaced:
            yield spaced
            continue
        for start in range(len(unspaced) - 1):
            yield unspaced[start : start + 2]
        # So a search for one character finds it anywhere in a run: as this word, or as the start of a pair.
        if is_stored or len(unspaced) == 1:
            yield unspaced[-1]
