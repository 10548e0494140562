"""Reads the noun phrases that name evidence, with the figures quoted for it."""

import re

NAMES = {
    "the MMSE( score)?": "mmse",
    "the MoCA( score)?": "moca",
    "the ADAS-Cog( score)?": "adas13",
    "(RAVLT|word-list) learning": "ravlt_immediate",
    "(Logical Memory|delayed story) recall": "logical_memory_delayed",
    "Craft Story recall": "craft_story_delayed",
    "Trails A": "trails_a",
    "Trails B": "trails_b",
    "the CDR(-SB| sum of boxes)": "cdr_sb",
    "the (global )?CDR": "cdr",
    "the FAQ( score)?": "faq",
    "CSF Aβ42": "csf_abeta42",
    "CSF Aβ40": "csf_abeta40",
    "the Aβ42/40 ratio": "csf_abeta42_40",
    "CSF (p-tau|phosphorylated tau)": "csf_ptau181",
    "CSF total tau": "csf_ttau",
    "the p-tau/Aβ42 ratio": "csf_ptau181_abeta42",
    "the total tau/Aβ42 ratio": "csf_ttau_abeta42",
    "amyloid PET": "amyloid_pet_centiloid",
    "plasma p-tau217": "plasma_ptau217",
    "the ACE-III": "ace3",
    "the RUDAS": "rudas",
    "the Lawton IADL": "iadl",
    "the five-item Lawton IADL": "iadl_of_5",
    "the laboratory's reading of CSF amyloid": "csf_amyloid",
    "the laboratory's reading of the blood amyloid test": "plasma_amyloid",
    "independence in daily life": "independent",
    "the GDS-15": "gds15",
    "the NPI-Q": "npi_q",
    "CSF NfL": "csf_nfl",
    "the visual read of amyloid PET": "amyloid_pet",
    "tau PET": "tau_pet",
    "FDG PET": "fdg_pet",
    "the DaT scan": "dat_scan",
    "plasma Aβ42": "plasma_abeta42",
    "the plasma p-tau217/Aβ42 ratio": "plasma_ptau217_abeta42",
    "plasma NfL": "plasma_nfl",
    "the eGFR": "egfr",
    "the left MTA score": "mta_left",
    "the right MTA score": "mta_right",
    "the Fazekas grade": "fazekas",
    "the count of microbleeds": "microbleeds",
    "(whole-brain|total brain) volume": "brain",
    "intracranial volume": "icv",
    "hippocampal asymmetry": "hippocampal_asymmetry",
    "the white-matter lesion volume": "white_matter_lesions",
    "the Evans index": "evans_index",
}
PLURALS = {
    "hippocampi": "hippocampus",
    "amygdalae": "amygdala",
    "temporal horns": "temporal_horn",
    "lateral ventricles": "lateral_ventricle",
    "hippocampal occupancies": "hippocampal_occupancy",
    **{f"{lobe} cortices": f"{lobe}_cortex" for lobe in ("frontal", "temporal", "parietal", "occipital", "entorhinal")},
}
NAMES |= {f"the {s} {one.replace('_', ' ')}": f"{one}_{s}" for one in PLURALS.values() for s in ("left", "right")}
FEATURES = {
    "delirium": "delirium",
    "visual hallucinations": "hallucinations",
    "fluctuating cognition": "fluctuation",
    "REM sleep behaviour disorder": "rem_sleep_disorder",
    "parkinsonism": "parkinsonism",
    "a change in behaviour": "behaviour_change",
    "a gait disorder": "gait_disorder",
    "anti-amyloid treatment": "anti_amyloid_treatment",
}
PRESENTATIONS = {
    "memory": "an amnestic",
    "language": "a language",
    "visuospatial": "a visuospatial",
    "behaviour": "a behavioural",
    "executive": "an executive",
}
# A phrase that is itself an answer, with the items that may have given it.
ANSWERS = {
    **{f"{words} presentation": {"presentation": word} for word, words in PRESENTATIONS.items()},
    **{f"a {word} onset": {"onset": word} for word in ("gradual", "subacute", "sudden")},
    "an amnestic presentation": {"presentation": "memory", "amnestic": "yes"},
    "a non-amnestic presentation": {"amnestic": "no"},
    "cognitive decline": {"decline": "yes"},
}


class UnreadableError(Exception):
    pass


class Cursor:
    def __init__(self, text):
        self.rest = text

    def take(self, pattern):
        found = re.match(f"(?:{pattern})", self.rest, re.IGNORECASE)
        if found:
            self.rest = self.rest[found.end() :]
        return found

    def choose(self, table, then=""):
        return next((meaning for pattern, meaning in table.items() if self.take(f"(?:{pattern}){then}")), None)


def is_quoted_rightly(figures, item):
    """Whether "<8 pg/mL" or "2.7 mL, percentile 3" gives this item's bound, number, unit and percentile."""
    if isinstance(item["value"], str):
        return figures == item["value"]
    parts = re.fullmatch(r"([<>]?)([-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?) ?(.*?)(?:, percentile ([\d.]+)(.*))?", figures)
    if not parts:
        return False
    bound, number, unit, percentile, beyond = parts.groups()
    if percentile is not None:
        open_end = {0.1: " or lower", 99.9: " or higher"}.get(item.get("percentile"), "")
        if float(percentile) != item.get("percentile") or beyond not in ("", open_end):
            return False
    same_unit = re.sub(r"s\b", "", unit, count=1) == re.sub(r"s\b", "", item["unit"], count=1)
    same_unit &= bool(unit) == bool(item["unit"])
    return same_unit and (bound or None) == item.get("bound") and abs(float(number) - item["value"]) < 1e-9


def subjects(cursor, chart):
    """Noun phrases joined by commas and "and", as pairs of an id and the figures quoted for it."""
    quoted = _subject(cursor, chart)
    while cursor.take(",? (?:and|or) |, "):
        quoted += _subject(cursor, chart)
    return quoted


def _is_change_quoted_rightly(figures, item, chart):
    """Whether "28 to 21 points, -1.7 points a year" gives the earlier value, the present one and the change."""
    measured = chart.items[item["derived_from"][0]]
    if item["prior_value"] is None:
        when = f"since {item['date']}" if item["id"] == "rapid_loss" else "by conversion"
        now, _, loss = figures.partition(", ")
        return is_quoted_rightly(now, measured) and loss == f"a loss of {-item['value']:g} MMSE points {when}"
    parts = re.fullmatch(r"([\d.]+) to ([^,]+), (.+)", figures)
    ends = parts and float(parts[1]) == item["prior_value"] and is_quoted_rightly(parts[2], measured)
    return bool(ends) and is_quoted_rightly(parts[3], item)


def listed(text, chart, with_values, changes=()):
    """The ids in a list such as "parkinsonism and the MoCA (5 points)", and what it quotes wrongly."""
    text, _, shared_date = text.partition(", each from ")
    cursor = Cursor(text + ".")
    quoted = subjects(cursor, chart)
    if cursor.rest != ".":
        raise UnreadableError
    errors, quoted = [], [(_as_change(name, figures, changes, chart), figures) for name, figures in quoted]
    if len({name for name, _ in quoted}) < len(quoted):
        errors.append("an item is listed twice")
    for name, figures in quoted:
        figures, date = re.fullmatch(r"(.*?)(?:(?:^|, )from (.+))?", figures or "").groups("")
        item = chart.items.get(name, {})
        its_date = (item["date"] or "an earlier visit") if item.get("earlier") else ""
        if with_values and (date or shared_date) != its_date:
            errors.append(f"{name} is not given with its date")
        if not chart.has(name):
            errors.append(f"there is no {name}")
        elif figures and item["group"] == "change":
            errors += [] if _is_change_quoted_rightly(figures, item, chart) else [f"{name} is not {figures}"]
        elif figures and not is_quoted_rightly(figures, chart.items[name]):
            errors.append(f"{name} is not {figures}")
        elif with_values and not figures and item["group"] != "history" and item["value"] not in ("yes", "positive"):
            errors.append(f"the value of {name} is not given")
    return [name for name, _ in quoted], errors


def _as_change(name, figures, changes, chart):
    """Where both a trend and a last change are of this measure, the one that the figures fit."""
    found = sorted((each for each in changes if chart.items[each]["derived_from"] == [name]), reverse=True)
    fitting = [each for each in found if figures and _is_change_quoted_rightly(figures, chart.items[each], chart)]
    return (fitting or found or [name])[0]


def _subject(cursor, chart):
    """One noun phrase, as pairs of an id and the figures quoted for it."""
    if pair := cursor.take(f"(both|the) ({'|'.join(PLURALS)})"):
        name = PLURALS[pair[2].lower()]
        if apart := cursor.take(r" \((left|right) ([^();]+); (?!\1)(left|right) ([^();]+)\)"):
            return [(f"{name}_{apart[1]}", apart[2]), (f"{name}_{apart[3]}", apart[4])]
        if pair[1].lower() == "both" or not chart.has(name):
            return [(f"{name}_left", None), (f"{name}_right", None)]
    elif answers := cursor.choose(ANSWERS, "(?=[ ,.])"):
        name = next((name for name, word in answers.items() if chart.value(name) == word), "such answer")
    else:
        own = {re.escape(chart.items[key]["name"]): key for key in chart.group("biomarker", "cognition")}
        own = {pattern: key for pattern, key in own.items() if key not in NAMES.values()}
        name = cursor.choose(own, r"(?= \(|\.)") or cursor.choose(NAMES | FEATURES, "(?=[ ,.])")
        if name is None:
            raise UnreadableError
    figures = cursor.take(r" \(([^()]+)\)")
    return [(name, figures and figures[1])]
