"""Reads sentences that give values and ratings: "On MRI, X (1 mL) and Y are reduced, while Z is normal"."""

from oracle import scores
from oracle.phrases import Cursor, UnreadableError, is_quoted_rightly, subjects

LEADS = {
    "(?:on MRI|on the scan), ": "imaging",
    "on clinical rating, ": "clinical",
    "(?:elsewhere|beyond that|clinically), ": "anywhere",
    "cognitive testing (?:shows impairment|is abnormal): ": "impaired",
    "cognitive testing (?:shows no impairment|is normal): ": "unimpaired",
}
# What each predicate asserts, as a status and a direction; "any" leaves that open.
RATINGS = {
    "normal|negative|within normal limits|in the normal range": ("normal", "any"),
    "above (?:its cut-off|their cut-offs)": ("above the cut-off", "any"),
    "borderline": ("borderline", "any"),
    "not rated|left unrated": ("unrated", "any"),
    "abnormal|positive|outside the normal range|impaired|in the impaired range": ("abnormal", "any"),
    "reduced|below the normal range|low": ("abnormal", "low"),
    "enlarged|dilated|raised|elevated": ("abnormal", "high"),
}


def read(text, chart):
    """The ids of the items that the sentence speaks of, and what it gets wrong."""
    cursor, spoken, errors = Cursor(text), [], []
    leads = list(iter(lambda: cursor.choose(LEADS), None))
    while True:
        names, wrong = _clause(cursor, chart)
        spoken, errors = spoken + names, errors + wrong
        if not cursor.take(",? (?:and|while|whereas) |[,:] "):
            break
    if cursor.rest != "." or len(set(spoken)) < len(spoken):
        raise UnreadableError
    errors += [f"the opening ({lead}) does not hold" for lead in leads if not _fits(lead, spoken, chart)]
    return spoken, errors


def _clause(cursor, chart):
    if cursor.take("cognitive testing is "):
        status, _ = cursor.choose(RATINGS) or (None, None)
        holds = _fits({"normal": "unimpaired", "abnormal": "impaired"}.get(status, "nowhere"), [], chart)
        return [], [] if holds else ["cognitive testing shows otherwise"]
    quoted = subjects(cursor, chart)
    verb = cursor.take(" (?:is|are) (not (?!rated))?")
    meaning = verb and cursor.choose(RATINGS, "(?=[ ,.:])")
    if not meaning:
        raise UnreadableError
    said, errors = [name for name, _ in quoted], []
    for name, (_, figures) in zip(said, quoted, strict=True):
        item = chart.items.get(name)
        errors += _item_errors(item, figures, *meaning, denied=bool(verb[1])) if item else [f"there is no {name}"]
    return said, errors


def _item_errors(item, figures, status, direction, denied):
    """To deny something of an unrated value is false, since nobody knows."""
    if figures and not is_quoted_rightly(figures, item):
        yield f"{item['id']} is not {figures}"
    if item["earlier"]:
        yield f"{item['id']} is an earlier result, and is told as this visit's"
    screening = item["id"] in scores.SCREENING
    if screening and status == "normal" and not denied:
        yield "a screening test is never called normal"
    if status == "above the cut-off":
        if not screening and item["worse"] != "low":
            yield f"{item['id']} has no cut-off that it should lie above"
        status = "normal"
    has_raised_uptake = item["id"] in ("amyloid_pet", "tau_pet") and item["value"] == "positive"
    holds = status in ("any", item["status"]) and direction in (
        "any",
        "high" if has_raised_uptake else item["direction"],
    )
    if holds == denied or (denied and item["status"] == "unrated"):
        yield f"{item['id']} is {item['status']}, direction {item.get('direction')}"


def _fits(lead, spoken, chart):
    items = [chart.items[name] for name in spoken if chart.has(name)]
    groups = {item["group"] for item in items}
    return {
        "anywhere": True,
        "imaging": groups <= {"imaging", "radiology"},
        "clinical": groups <= {"function", "cognition", "behaviour"},
        "impaired": "abnormal" in chart.ratings(chart.group("cognition")),
        "unimpaired": {chart.status(name) for name in chart.group("cognition")} == {"normal"}
        and not chart.has(*scores.SCREENING),
    }.get(lead, False)
