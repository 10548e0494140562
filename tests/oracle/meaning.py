"""A wording, with what must be so for it to be true."""

import re
from functools import cache

from oracle.phrases import listed

VALUES = "(?P<values>.+)"
NAMES = "(?P<names>.+)"
_compiled = cache(re.compile)  # there are more wordings than the cache of `re` holds


class Meaning:
    """`holds` is a truth value or, for a wording that lists evidence, a test of the listed ids.

    Each entry of `cites` is an id that the sentence must cite, or a list of ids of which it must cite one.
    In a wording on change, a name stands for that one of `changes` which is of its measure.
    A report may not lack a wording that is `due`, which says what it tells of.
    """

    def __init__(self, pattern, holds, cites=(), changes=(), due=""):
        self.pattern, self.holds, self.cites = pattern, holds, list(cites)
        self.changes, self.due = changes, due if holds else ""

    def match(self, text):
        return _compiled(rf"{self.pattern}\.").fullmatch(text)

    def read(self, text, chart):
        """The ids that the sentence speaks of, and what it gets wrong."""
        names, errors, found = [], [], self.match(text)
        if found.lastgroup:
            names, errors = listed(found[found.lastgroup], chart, found.lastgroup == "values", self.changes)
        holds = self.holds(names) if callable(self.holds) else self.holds
        return names + self.cites, errors + ([] if holds else ["it does not hold"])


def among(*sides, context=()):
    """True of a list that has something from each side, and nothing from elsewhere but the context."""
    if not all(sides):
        return False
    return lambda names: all(set(side) & set(names) for side in sides) and set(names) <= set(context).union(*sides)
