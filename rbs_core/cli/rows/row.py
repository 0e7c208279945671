"""One record of a file, and what the readers of its formats share."""

import re
from dataclasses import dataclass, field
from typing import Any

# What the decoder makes of bytes that are not text, and the NULs of other encodings and of binary files.
NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
NOT_UTF_8 = "it is not UTF-8 text. Save the file as UTF-8, which a spreadsheet calls CSV UTF-8"
# Files that were joined have a byte order mark inside, and old tools end a file with Ctrl-Z.
PADDING = "\ufeff\x1a \t\r\n\xa0"
# It stands around text that was copied from Markdown.
FENCE = "```"
# Well over any document, so that a broken file cannot fill the memory.
MAX_ROW_CHARACTERS = 16 << 20


@dataclass(frozen=True, slots=True)
class Row:
    """One record, or the reason why it cannot be read."""

    # Where it starts, counted from 1.
    line: int
    fields: dict[str, Any] = field(default_factory=dict)
    error: str = ""


def is_blank_or_comment(line: str) -> bool:
    text = line.strip(PADDING)
    return not text or text.startswith(("#", "//", FENCE))
