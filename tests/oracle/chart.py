"""A report's evidence, with the plain questions that the other modules ask of it."""

from functools import wraps

# An earlier visit's items leave out the fields that have these values.
DEFAULTS = {"status": "unrated", "doubt": None, "marked": False, "earlier": False}


def once(question):
    """Asks a question of each chart only once."""

    @wraps(question)
    def answered(chart):
        if question not in chart.answers:
            chart.answers[question] = question(chart)
        return chart.answers[question]

    return answered


class Items:
    def __init__(self, evidence):
        self.items = {item["id"]: DEFAULTS | item for item in evidence}

    def has(self, *names):
        return any(name in self.items for name in names)

    def value(self, name):
        return self.items[name]["value"] if name in self.items else None

    def status(self, name):
        return self.items[name]["status"] if name in self.items else "absent"

    def within(self, name, low, high):
        return self.has(name) and low <= self.value(name) <= high

    def given(self, names):
        return [name for name in names if name in self.items]

    def new(self, names):
        """Those that were given at this visit, and not carried to it."""
        return [name for name in self.given(names) if not self.items[name]["earlier"]]

    def saying(self, name, *words):
        return [name] if self.value(name) in words else []

    def affirmed(self, names):
        return [name for name in names if self.value(name) == "yes"]

    def rated(self, names):
        """A measure in doubt has no rating, whatever its status says."""
        return [name for name in self.given(names) if self.status(name) != "unrated" and not self.items[name]["doubt"]]

    def having(self, status, names):
        return [name for name in self.rated(names) if self.status(name) == status]

    def group(self, *groups):
        return [name for name, item in self.items.items() if item["group"] in groups]

    def marking(self, letter):
        return [name for name, item in self.items.items() if item.get("marker") == letter]

    def ratings(self, names):
        """The distinct statuses of those items that have been rated."""
        return {self.status(name) for name in self.rated(names)}


class EarlierVisit(Items):
    """Its stages are taken as given, since they are judged in its own report."""

    def __init__(self, visit):
        super().__init__(visit["evidence"])
        self.date, self.biomarkers, self.acute = visit["date"], visit["biomarkers"], visit["acute"]
        self.stages = set(visit["stages"])
        self.allowed = self.stages if visit["allowed"] is None else set(visit["allowed"])


class Chart(Items):
    def __init__(self, report):
        super().__init__(report["evidence"])
        self.diagnosis = report["diagnosis"]
        self.stage = self.diagnosis["stage"]
        self.date, self.unread = report["date"], report["unread"]
        self.history = [EarlierVisit(visit) for visit in report["history"]]
        self.staged = [visit for visit in self.history if visit.allowed and not visit.acute]
        scans = [visit for visit in (*self.history, self) if visit.has("icv")]
        self.last_scan = scans[-1] if scans else self
        self.answers = {}
