"""Two sentences, or a sentence and the headline, that cannot both be true. Only the words are read."""

import re
from itertools import combinations

STAGE = r"(?:consistent with|criteria for|diagnosis is|range of|function show) (?:mild |moderate |severe )?"
NOW = r"(?:, and is now|has \w+ from [\w ]+ to) "
HEADLINE = r"^(?:Urgent: [^.]+\. )?(?:Scores in the range of )?"
SIGNS = {"positive": "+", "borderline": "~", "negative": "-"}
# For each subject, the words that leave only some of its states possible.
CLAIMS = {
    "the stage": {
        rf"{STAGE}normal cognition|{NOW}normal cognition(?! or)|{HEADLINE}[Nn]ormal cognition(?! or)": {"CN"},
        "stage is still normal|[Ww]ithout impairment": {"CN"},
        rf"{STAGE}(?:mild )?cognitive impairment|{NOW}MCI(?! or)|{HEADLINE}[Mm]ild cognitive impairment": {"MCI"},
        rf"{STAGE}dementia|{NOW}dementia|{HEADLINE}(?:Mild |Moderate |Severe )?[Dd]ementia": {"dementia"},
        "There is cognitive impairment|The impairment is|Cognitive impairment:": {"MCI", "dementia"},
        "The underlying impairment": {"MCI", "dementia", "none"},
        "normal cognition from mild|Normal cognition or MCI|[Ss]ubjective": {"CN", "MCI"},
        "stage is undetermined|stage cannot be determined|Stage undetermined": {"none"},
    },
    "the scores": {
        "[Ss]cores (?:are )?in the range of normal|scores fit normal cognition:": {"CN"},
        "[Ss]cores (?:are )?in the range of mild|scores fit MCI:": {"MCI"},
        "[Ss]cores (?:are )?in the range of dementia|scores fit dementia:": {"dementia"},
    },
    "the severity": {rf"(?i)(?<!or ){word} dementia": {word} for word in ("mild", "moderate", "severe")},
    "amyloid": {
        "(?:^A|so a)myloid (?:status )?is positive|Amyloid and .+ are (?:both )?positive": {"+"},
        "at risk: amyloid|[Pp]ositive amyloid": {"+"},
        "pathology is present|co-pathology|due to Alzheimer's|Amyloid status was .+ now positive": {"+"},
        "(?:^A|so a)myloid (?:status )?is negative|Amyloid.* are (?:all )?negative|without biomarker support": {"-"},
        "without amyloid|no sign of amyloid|is (?:unlikely|less likely), given|Amyloid status was .+ now negative": {
            "-"
        },
        "(?:^A|(?:so|since) a)myloid (?:status )?is borderline": {"~"},
        "borderline amyloid|neither shown nor|biomarkers that disagree": {"~"},
        "[Aa]myloid status (?:is )?unknown": {"?"},
        **{rf"\(A\) counts as {word}": {sign} for word, sign in SIGNS.items()},
    },
    "tau": {
        "and tau are both positive|Tau status was .+ now positive": {"+"},
        "without tau|but tau is not,|negative tau|tau and neurodegeneration are all negative": {"-"},
        r"though tau [\w ]*is not established": {"open"},
        **{rf"\(T\) counts as {word}": {sign.replace("~", "open")} for word, sign in SIGNS.items()},
    },
    "neurodegeneration": {
        "Neurodegeneration is shown|neurodegeneration are positive|There is hippocampal atrophy|pattern of atrophy": {
            "+"
        },
        "without tau or neurodegeneration|neurodegeneration are all negative": {"-"},
        r"neurodegeneration is not established|\(N\) counts as borderline": {"open"},
        r"\(N\) counts as negative": {"-"},
    },
    "Alzheimer's disease as the cause": {
        "due to Alzheimer's": {"likely"},
        "high likelihood of Alzheimer's disease as": {"likely"},
        "intermediate likelihood": {"likely", "open"},
        "co-pathology|due to Lewy|to frontotemporal": {"shared", "unlikely"},
        "may not be the cause|not shown to cause|criteria need more": {"open"},
        "disease is unlikely|(?:do not support|no evidence of) Alzheimer's": {"unlikely"},
        "Alzheimer's disease (?:is )?suspected|cause (?:is )?not established": {"open"},
        "neither shown nor excluded": {"open", "shared"},
    },
    "the hippocampi": {
        "There is hippocampal atrophy|[Aa]mnesia (?:and|with) hippocampal atrophy|atrophy has advanced .* hippocamp": {
            "small"
        },
        "changed by more than noise and ageing in .*hippocamp": {"shrinking", "small"},
        "No hippocampal atrophy|hippocampi are spared": {"spared"},
    },
    "the scores' course": {
        "there is decline beyond|Declining since|decline is rapid, given the": {"worse"},
        "earlier decline|may explain the worsening": {"worse"},
        "Stable since": {"stable"},
    },
    "the stage's course": {
        "has progressed|Progressed from": {"worse"},
        "has improved|Improved from": {"better"},
        "Stable since": {"stable"},
    },
    "progression": {"acute illness": {"unknown"}, "has progressed|Progressed from|Declining since": {"known"}},
    **{
        f"the course of the {score}": {
            f"(?:decline beyond measurement noise in|decline is rapid|worsening).* {score}": {"worse"},
            f"are stable on .*{score}": {"stable"},
            f"scores on .*{score}.* have varied": {"varying"},
        }
        for score in ("MMSE", "MoCA", "ACE-III", "RUDAS", "ADAS-Cog", "FAQ", "sum of boxes", "Lawton")
    },
}
_CLAIMS = {
    subject: [(re.compile(words), states) for words, states in claims.items()] for subject, claims in CLAIMS.items()
}


def faults(report):
    texts = [report["diagnosis"]["summary"], *(sentence["text"] for sentence in report["sentences"])]
    for subject, claims in _CLAIMS.items():
        made = [(text, states) for text in texts for words, states in claims if words.search(text)]
        for (one, these), (other, those) in combinations(made, 2):
            if these.isdisjoint(those):
                yield f"a contradiction about {subject}: {one} | {other}"
