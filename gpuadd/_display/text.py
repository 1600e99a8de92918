"""Keeps a user's text from acting on the terminal that shows it."""

import re

# The control characters but for tab and newline, the characters that reverse the direction of text,
# and the surrogates that stand for the undecodable bytes of a file's name.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spells out each character that a terminal would obey, such as an escape byte as \x1b."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
