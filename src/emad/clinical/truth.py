"""Logic with three values: true, false and not established."""

Truth = bool | None  # None means not established, and is never False


def all_of(*truths: Truth) -> Truth:
    if False in truths:
        return False
    return None if None in truths else True


def any_of(*truths: Truth) -> Truth:
    if True in truths:
        return True
    return None if None in truths else False


def negated_if(truth: Truth, negated: bool) -> Truth:
    return None if truth is None else truth != negated
