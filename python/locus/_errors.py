"""Exceptions and warnings."""

import re
import warnings
from collections.abc import Iterable

from ._options import BindOptions


class Error(Exception):
    """Every exception of locus. The message names the cause and, if there is one, the remedy."""


class BadInput(Error, ValueError):
    """A file, option or variable is malformed, or names something that does not exist."""


class Unsatisfiable(Error):
    """The request is well formed, but the machine cannot meet it."""


class SystemRefusal(Error, OSError):
    """The operating system refused a call."""


class LocusWarning(UserWarning):
    """The result holds, but may not be what was wanted."""


_KEYWORD_OF_FLAG = {"-n": "ranks", "--from": "source"} | {
    f"--{keyword.replace('_', '-')}": keyword for keyword in BindOptions.__annotations__
}
_QUOTED_TEXT_OR_FLAG = r"(?<!\w)'[^']*'|`[^`]*`|(?<!\S)--?[a-z][-a-z]*(?![\w=])"


def with_keywords(message: str) -> str:
    """The library's advice names the command's flags; here those are keywords."""

    def respell(found: re.Match[str]) -> str:
        return f"`{_KEYWORD_OF_FLAG[found[0]]}`" if found[0] in _KEYWORD_OF_FLAG else found[0]

    return re.sub(_QUOTED_TEXT_OR_FLAG, respell, message)


def from_library(kind: str, message: str) -> Error:
    """The native module raises this."""
    kinds = {error.__name__: error for error in (Error, BadInput, Unsatisfiable, SystemRefusal)}
    return kinds[kind](with_keywords(message))


def warn(messages: Iterable[str]) -> None:
    """For a public function to call: the warnings point at the line that called that."""
    for message in messages:
        warnings.warn(message, LocusWarning, stacklevel=3)
