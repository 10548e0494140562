"""The catalogue's clinical variables: the range and unit of each, and its names in reports, tables and prose.

They are in the order that a report shows them.
The patterns for column names, cells and units are matched against the whole text in lower case, without spaces or
punctuation, and with β written as beta.
"""

from emad.catalogue.measure import Choice, LaboratoryValue, Lookalike, Noise, Number, Text, Variable, YesNo

YEARS = "(years?|yrs?|y)"
SECONDS = "(seconds?|secs?|s)"
POINTS = "(points?|pts)"
UNIT_WORDS = {
    "years": YEARS,
    "s": SECONDS,
    "points": POINTS,
    "words": f"(words?|{POINTS})",
    "Centiloids": "(cl|centiloids?)",
    "mL/min/1.73 m²": "(mlmin(173m(\\^?2)?)?)",
}

# Endings of a name. <most> stands for the top of the variable's scale, as in "ACE-III total /100" or "MTA (0-4)".
SCORE = f"(total)?(score)?{POINTS}?((0|of|outof|max)?<most>)?"
GRADE = "(score|grade|rating|scale)?"
RANGE = "(0<most>)?"
YES_NO = "(yn|yesno)?"
READ = "(ct)?(scan)?(visual)?(read|reading|rating|result|status|pattern)?(posneg|positivenegative)?"
RATIO = "(ratio|quotient)?"

ABETA = "(ab|abeta|amyloidb|amyloidbeta|betaamyloid|bamyloid)"
PTAU = "(p|phospho|phosphorylated)tau"
NFL = "(nfl|neurofilament(light)?(chain)?(nfl)?)"
ASSAY = "(assay|platform)(name|type)?"
BLOOD = "(plasma|serum|blood)"

EITHER_ELECSYS = "elecsys_unspecified"  # named without its generation
STORED_ASSAYS = {"elecsys": "elecsys1"}  # what a word meant in the files that releases up to 0.3.0 stored
_LUMIPULSE = "(fujirebio)?lumipulse(g(600(ii)?|1200)?)?"
_CSF_ASSAYS = {
    "elecsys1": "(roche)?elecsys(gen|generation)?(1|i)",
    "elecsys2": "(roche)?elecsys(gen|generation)?(2|ii)",
    EITHER_ELECSYS: "(roche)?elecsys(unspecified)?",
    "lumipulse": _LUMIPULSE,
    "innotest": "(fujirebio)?innotest(elisa)?",
    "alzbio3": "(fujirebio)?(innobia)?alzbio3",
}
CSF_ASSAYS = tuple(_CSF_ASSAYS)
_CSF_ASSAY_TITLES = {
    "elecsys1": "Elecsys, first generation",
    "elecsys2": "Elecsys II",
    EITHER_ELECSYS: "Elecsys, generation not known",
    "lumipulse": "Lumipulse",
    "innotest": "INNOTEST",
    "alzbio3": "AlzBio3",
}
_PLASMA_ASSAYS = {
    "lumipulse": f"{_LUMIPULSE}(plasma)?(ptau217)?(plasma)?(fujirebio)?",
    "alzpath": "(quanterix)?(simoa)?alzpath(dx)?(ptau217)?(v2)?(quanterix)?(simoa)?(hdx)?(ptau217)?",
    "simoa": "(quanterix)?simoa(nfl|nflight)?(hdx)?(quanterix)?",
}
_AGAINST_ALZHEIMERS, _MCKHANN = "speaks against Alzheimer's", "McKhann et al. 2011, Alzheimers Dement 7:263"
_READ_BY_EYE = "as the radiologist read it"
_POSITIVE, _NEGATIVE = r"positive|pos|\+ve|abnormal", "negative|neg|ve|normal"  # "-ve" has lost its hyphen
_PET_READ = Choice(
    ("positive", "negative"),
    abnormal=("positive",),
    normal=("negative",),
    rule=_READ_BY_EYE,
    spellings={"positive": f"{_POSITIVE}|elevated", "negative": f"{_NEGATIVE}|(not|non)elevated"},
)
_LABORATORY_READING = Choice(
    ("positive", "borderline", "negative"),
    abnormal=("positive",),
    borderline=("borderline",),
    normal=("negative",),
    rule="as the laboratory read it",
    spellings={
        "positive": _POSITIVE,
        "borderline": "borderline|intermediate|indeterminate|equivocal|likelypositive|gr[ae]yzone",
        "negative": _NEGATIVE,
    },
)
_READING = "(laboratory['’]?s?)?(reading|result|status|interpretation)"
_LAWTON = Noise(1, "emad's own figure: one step of the scale")
_ADDENBROOKES = "addenbrooke['’]?s?(cognitiveexam(ination)?)?"
_HYPOMETABOLISM = "(hypometabolism|pattern)?"
_MTA = f"(mta|scheltens|medialtemporal(lobe)?atrophy){GRADE}"
_RETEST = "Reliable change over a year in healthy older adults: Kopecek et al. 2017, PMID 27352935"
_AS_THE_MMSE = "emad's own figure: the same share of the scale as the MMSE's 2 points"
_MEANINGFUL = "Under the least meaningful change in Andrews et al. 2019, doi:10.1016/j.trci.2019.06.005"


def in_specimen(specimen: str, name: str) -> str:
    """The name alone, or with its specimen before or after it."""
    return f"({specimen})?({name})((in)?{specimen})?"


# fmt: off
_ROWS = (
    # The person
    Variable(
        id="age", name="Age", group="person", unit="years", values=Number(18, 120), estimator_input=True,
        typical=(75, 10),
        prose=("age[ds]?", "at the age of"),
        strict=True, columns=f"(nacc|patient)?age(at(visit|exam|assessment|scan|mri))?((in)?{YEARS})?",
    ),
    Variable(
        id="sex", name="Sex", group="person", estimator_input=True,
        values=Choice(
            ("female", "male"), spellings={"female": "f|woman|w|weiblich|femme", "male": "m|man|männlich|homme"},
        ),
        strict=True, lasting=True, columns="(pt|patient|birth)?(sex|gender)(mf|fm)?|mf|fm",
    ),
    Variable(
        id="education_years", name="Education", group="person", unit="years", values=Number(0, 36),
        estimator_input=True, typical=(14, 4),
        prose=(
            "left school(?= after)", "(?:full time |formal )stud(?:y|ies)",
            "(?:formal |full time )?(?:education(?:al)?|schooling)(?: level| attainment)?", "educated", "schooled",
            "school(?! at)", "yoe",
        ),
        strict=True, lasting=True,
        columns=f"(educ?|education|schooling)(in)?{YEARS}|{YEARS}(of)?(educ?|education|schooling)|pteducat"
        "|educ?|education",
        lookalikes=(  # scales of education levels end at 8 (ISCED) or below
            Lookalike(
                "educ?|education",
                "it may be a level and not years; if years, name it education_years",
                median_within=(0, 8),
            ),
        ),
    ),

    # History
    Variable(
        id="decline", name="Decline by history", group="history", values=YesNo(), estimator_input=True,
        strict=True, columns=f"(cognitive)?decline{YES_NO}",
    ),
    Variable(
        id="onset", name="Onset", group="history", estimator_input=True,
        values=Choice(
            ("gradual", "subacute", "sudden"), abnormal=("subacute", "sudden"), rule=_AGAINST_ALZHEIMERS,
            source=_MCKHANN, spellings={"gradual": "insidious", "sudden": "abrupt|acute"},
        ),
        prose=(
            "(?:mode|tempo|type|nature|speed) of onset",
            "onset(?= (?:(?:is|was|remains|remained) )(?:not (?:recorded|documented|known|stated)|unknown))",
        ),
        strict=True, columns="onset(type)?",
    ),
    Variable(
        id="amnestic", name="Memory is the leading complaint", group="history", values=YesNo(), estimator_input=True,
        strict=True, columns=f"amnestic{YES_NO}",
    ),
    Variable(
        id="presentation", name="Leading symptom", group="history",
        values=Choice(
            ("memory", "language", "visuospatial", "behaviour", "executive"),
            spellings={
                "memory": "amnestic|amnesic", "language": "aphasic|aphasia", "visuospatial": "visual",
                "behaviour": "behaviou?r(al)?", "executive": "dysexecutive",
            },
        ),
        columns="(clinical|cognitive)presentation|(leading|predominant|presenting)(symptom|domain)",
    ),
    Variable(
        id="clinical_stage", name="Clinician's stage", group="history", is_diagnosis=True,
        values=Choice(
            ("CN", "MCI", "Dementia"),
            spellings={
                "CN": "cn|cu|normal(cognition)?|cognitively(normal|unimpaired)", "MCI": "mci|mildcognitiveimpairment",
                "Dementia": "(mild|moderate|severe)?dementia",
            },
            titles={"CN": "normal cognition", "MCI": "mild cognitive impairment", "Dementia": "dementia"},
        ),
        columns="clinician['’]?s?stage",
    ),
    Variable(
        id="other_cause", name="Another possible cause", group="history", estimator_input=True,
        values=YesNo(abnormal=("yes",), rule=_AGAINST_ALZHEIMERS, source=_MCKHANN),
        strict=True, columns=f"othercause{YES_NO}",
    ),
    Variable(
        id="family_history", name="Family history of dementia", group="history", values=YesNo(), estimator_input=True,
        strict=True, columns=f"(familyhistory|famhist|familyhx)(of(dementia|ad))?{YES_NO}",
    ),
    Variable(
        id="delirium", name="Delirium", phrase="delirium", group="history", values=YesNo(),
        prose=("delirious",),
        columns=f"(current)?delirium{YES_NO}",
    ),
    Variable(
        id="hallucinations", name="Visual hallucinations", phrase="visual hallucinations", group="history",
        values=YesNo(),
        prose=("visual hallucination", "(?<!auditory )hallucinations"),
        columns=f"((recurrent)?(visual)?hallucinations?|vh){YES_NO}",
    ),
    Variable(
        id="fluctuation", name="Fluctuating cognition", phrase="fluctuating cognition", group="history", values=YesNo(),
        prose=(
            "(?:cognitive )?fluctuations?(?: in (?:cognition|alertness|attention))?",
            "fluctuating (?:alertness|attention)", "(?:alertness|attention|cognition) fluctuates",
        ),
        columns=f"((cognitive)?fluctuations?|fluctuating(cognition|alertness|attention)){YES_NO}",
    ),
    Variable(
        id="rem_sleep_disorder", name="REM sleep behaviour disorder", group="history", values=YesNo(),
        prose=("rem sleep (?:behaviou?r )?disorder", "rbd", "dream enactment(?: behaviou?r)?"),
        columns=f"((rem(sleep)?(behaviou?r)?disorder)(rbd)?|(probable)?rbd){YES_NO}",
    ),
    Variable(
        id="parkinsonism", name="Parkinsonism", phrase="parkinsonism", group="history", values=YesNo(),
        prose=("parkinsonian (?:features|signs)",),
        columns=f"(parkinsonism|parkinsonian(signs|features)){YES_NO}",
    ),
    Variable(
        id="behaviour_change", name="Change in behaviour", phrase="a change in behaviour", group="history",
        values=YesNo(),
        prose=("behaviou?r(?:al)? changes?", "changes? in behaviou?r"),
        columns=f"(behaviou?r(al)?changes?|changes?inbehaviou?r){YES_NO}",
    ),
    Variable(
        id="gait_disorder", name="Gait disorder", phrase="a gait disorder", group="history", values=YesNo(),
        prose=("gait (?:disorder|disturbance)", "disturbance of (?:the )?gait"),
        columns=f"gait(disorder|disturbance|impairment|abnormality){YES_NO}",
    ),
    Variable(
        id="anti_amyloid_treatment", name="Anti-amyloid treatment", phrase="anti-amyloid treatment", group="history",
        values=YesNo(),
        prose=("anti ?amyloid (?:therapy|antibody)",),
        columns=f"(on)?antiamyloid(treatment|therapy|antibody)?{YES_NO}",
    ),

    # Cognitive tests
    Variable(
        id="mmse", name="MMSE", phrase="the [MMSE|MMSE score]", group="cognition", unit="points", worse="low",
        values=Number(0, 30, step=1), estimator_input=True,
        typical=(26, 4), noise=Noise(2, _RETEST),
        prose=("s?mmse", "(?:folstein )?mini ?mental(?: (?:state|status))?(?: exam(?:ination)?| test)?", "folstein"),
        strict=True, columns=f"(mmse|mms|mmscore|naccmmse|minimental(state)?(exam|examination)?){SCORE}",
    ),
    Variable(  # the total, with its point for education
        id="moca", name="MoCA", phrase="the [MoCA|MoCA score]", group="cognition", unit="points", worse="low",
        values=Number(0, 30, step=1), estimator_input=True,
        typical=(22, 5), noise=Noise(3, _RETEST),
        prose=("moca", "montreal(?: cognitive(?: assessment)?)?"),
        strict=True, columns=f"(moca|naccmoca|montrealcognitiveassessment){SCORE}",
        lookalikes=(Lookalike("mocatots", "it lacks the education point; add that and name it moca"),),
    ),
    Variable(
        id="ace3", name="ACE-III", phrase="the ACE-III", group="cognition", unit="points", worse="low",
        values=Number(0, 100, step=1), noise=Noise(7, _AS_THE_MMSE),
        prose=(r"ace(?: ?iii| 3(?= [a-z]|:))?(?! r\b)", "addenbrookes?(?: cognitive exam(?:ination)?)?(?: iii)?"),
        columns=f"(ace|{_ADDENBROOKES})(3|iii|111){SCORE}",
        lookalikes=(
            Lookalike(
                f"(ace|{_ADDENBROOKES}){SCORE}",
                "the ACE has several versions; if this is the ACE-III, name it ace3",
            ),
            Lookalike(
                f"((m|mini)ace(3|iii)?|acer){SCORE}|(m|mini)ace.*30",
                "the ACE-R and the Mini-ACE are not the ACE-III",
            ),
        ),
    ),
    Variable(
        id="rudas", name="RUDAS", phrase="the RUDAS", group="cognition", unit="points", worse="low",
        values=Number(0, 30, step=1), noise=Noise(2, _AS_THE_MMSE),
        prose=("rowland universal dementia assessment(?: scale)?",),
        columns=f"(rudas|rowlanduniversaldementiaassessmentscale){SCORE}",
    ),
    Variable(
        id="adas13", name="ADAS-Cog 13", phrase="the [ADAS-Cog|ADAS-Cog score]", group="cognition", unit="points",
        worse="high", values=Number(0, 85), estimator_input=True,
        typical=(18, 11),
        noise=Noise(3.7, "Error of measurement of the ADAS-Cog in Schrag et al. 2012, PMID 22019547"),
        prose=(
            r"adas(?: ?cog)?(?: ?13(?![\d.]))?", "(?:13 item )adas(?: ?cog)?",
            "alzheimers? disease assessment scale(?: cognitive(?: subscale)?)?",
        ),
        strict=True, columns=f"(adas(cog)?13|total13){SCORE}",
        lookalikes=(Lookalike("adas(cog)?(total|score)?", "it could have 11 or 13 items; if 13, name it adas13"),),
    ),
    Variable(
        id="ravlt_immediate", name="RAVLT immediate recall", phrase="[RAVLT|word-list] learning", group="cognition",
        unit="words", worse="low", values=Number(0, 75, step=1), estimator_input=True,
        typical=(34, 12),
        prose=(
            "r?avlt", "rey(?! (?:complex|figure|osterrieth))(?: auditory verbal learning)?",
            "(?:auditory )?verbal (?:list )?learning", "(?:word )?list (?:learning|recall|memory)", "word list",
            "immediate (?:verbal |word )?(?:recall|memory)", "word (?:learning|recall)", "learning",
        ),
        strict=True, columns=f"ravltimmediate(recall)?{SCORE}",
    ),
    Variable(
        id="logical_memory_delayed", name="Logical Memory delayed recall",
        phrase="[Logical Memory|delayed story] recall", group="cognition", unit="points", worse="low",
        values=Number(0, 25, step=1), estimator_input=True,
        typical=(7, 5),
        prose=(
            "(?:wms(?: r)? |wechsler )?logical memory(?: ii| 2(?= [a-z]))?", "lm(?: ?ii| delayed| dr)?",
            "(?:story|paragraph|prose|narrative|passage)(?: recall| memory)?",
        ),
        strict=True, columns=f"(logicalmemory(delayed(recall)?|ii)|ldeltotal|memunits){SCORE}",
    ),
    Variable(  # the paraphrase score. The verbatim one runs to 44
        id="craft_story_delayed", name="Craft Story delayed recall", phrase="Craft Story recall", group="cognition",
        unit="points", worse="low", values=Number(0, 25, step=1),
        prose=("craft(?: story)?(?: recall)?",),
        columns=f"(craft(story)?(21)?delayed(recall)?paraphrase|craftdre){SCORE}",
        lookalikes=(
            Lookalike("craft.*", "only the paraphrase score of delayed recall is read, as craft_story_delayed"),
        ),
    ),
    Variable(
        id="trails_a", name="Trails A", group="cognition", unit="s", worse="high",
        values=Number(0, 300, above_least=True), estimator_input=True,
        typical=(50, 30),
        prose=(
            "(?:simple |visual |number |numerical )+sequencing",
            "(?:trails?(?: making)?(?: test)?|tmt)(?:,? part| test)? ?a", "part a",
            "(?:processing|psychomotor|visuomotor) speed", "speed of processing", "visual scanning",
            "simple sequencing",
        ),
        strict=True, columns=f"((trails?|tmt|trailmaking(test)?)(part)?a(time)?|traascor){SECONDS}?",
    ),
    Variable(
        id="trails_b", name="Trails B", group="cognition", unit="s", worse="high",
        values=Number(0, 600, above_least=True), estimator_input=True,
        typical=(140, 80),
        prose=(
            "alternating (?:part|trail|sequence|condition)(?: of (?:the )?trail(?: making)?(?: test)?)?",
            "(?:trails?(?: making)?(?: test)?|tmt)(?:,? part| test)? ?b", "part b", "b",
            "executive(?: function(?:ing|s)?| control| abilit(?:y|ies))?",
            "(?:set|task|attentional) (?:shifting|switching)", "(?:mental|cognitive) flexibility", "divided attention",
        ),
        strict=True, columns=f"((trails?|tmt|trailmaking(test)?)(part)?b(time)?|trabscor){SECONDS}?",
    ),

    # Rating and daily function
    Variable(
        id="cdr", name="CDR", phrase="the [global CDR|CDR]", group="function", worse="high",
        values=Number(0, 3, only=(0, 0.5, 1, 2, 3)), estimator_input=True,
        typical=(0.5, 0.5),
        prose=(
            "(?:global )?cdr(?: global| gs?)?", "(?:global )?(?:clinical )?dementia rating",
            "global (?:rating|score|clinical rating)",
        ),
        strict=True,
        columns=f"(cdr|cdrglobal|globalcdr|cdglobal|cdrglob|cdrgs|cdrtot|clinicaldementiarating)(score)?{RANGE}",
    ),
    Variable(  # personal care has no half point
        id="cdr_sb", name="CDR sum of boxes", phrase="the [CDR sum of boxes|CDR-SB]", group="function", worse="high",
        values=Number(0, 18, step=0.5, never=(16.5, 17.5)), estimator_input=True,
        typical=(3, 3), noise=Noise(0.5, _MEANINGFUL),
        prose=(
            "cdr ?(?:sb|sob)", "(?:(?:cdr|clinical dementia rating)(?: scale)?,? )?sum of (?:the )?box(?:es| scores)",
            "(?:cdr )?box(?:es)?(?: scores?| sum| total)?", "sob", "sb",
        ),
        strict=True, columns=f"(cdr(sb|sob|sum)|(cdr)?sumofboxes|sumbox){SCORE}",
    ),
    Variable(
        id="faq", name="FAQ", phrase="the [FAQ|FAQ score]", group="function", unit="points", worse="high",
        values=Number(0, 30, step=1), estimator_input=True,
        typical=(6, 6), noise=Noise(2, _MEANINGFUL),
        prose=(
            "(?:pfeffer )?faq", "pfeffer", "functional (?:activit(?:y|ies)|assessment) questionnaire",
            "(?:functional|informant|activities) questionnaire",
        ),
        strict=True, columns=f"(faq|functionalactivitiesquestionnaire){SCORE}",
    ),
    Variable(
        id="iadl", name="Lawton IADL", phrase="the Lawton IADL", group="function", unit="points", worse="low",
        values=Number(0, 8, step=1), noise=_LAWTON,
        prose=("lawton(?: (?:and )?brody)?(?: iadl)?", r"iadl(?=(?: score| scale)|(?::| of| is| was)? \(?\d)"),
        columns=f"(lawton(&?brody)?(iadl)?|iadl(lawton(&?brody)?)?)(scale)?{SCORE}",
        lookalikes=(
            Lookalike(
                f"(a|amsterdam)iadlq?.*|(b|basic|katz)?adl{SCORE}",
                "the only such scale that is read is Lawton's IADL, from 0 to 8",
            ),
        ),
    ),
    Variable(  # without cooking, housekeeping and laundry, as men were once scored
        id="iadl_of_5", name="Five-item Lawton IADL", phrase="the five-item Lawton IADL", group="function",
        unit="points", worse="low", values=Number(0, 5, step=1), noise=_LAWTON,
        columns="(five|5)item(lawton(iadl)?|iadl)",
    ),
    Variable(
        id="independent", name="Independent in daily life", phrase="independence in daily life", group="function",
        values=YesNo(abnormal=("no",), normal=("yes",), rule="dementia interferes with daily life", source=_MCKHANN),
        columns=f"(functionally)?independent(in(dailylife|dailyliving|dailyactivities|iadls?))?{YES_NO}",
    ),

    # Mood and behaviour
    Variable(
        id="gds15", name="GDS-15", phrase="the GDS-15", group="behaviour", unit="points", worse="high",
        values=Number(0, 15, step=1),
        prose=(r"gds(?: ?15(?![\d./]))?", "geriatric depression (?:scale|score)", "depression screen(?:ing)?"),
        columns=f"(gds|geriatricdepression(scale)?)(15(items?)?|sf|short(form)?)?{SCORE}|gdtotal|naccgds",
        lookalikes=(
            Lookalike(
                "gds(total)?(score)?",
                "it may be the Global Deterioration Scale, from 1 to 7; if it is the GDS-15, name it gds15",
                all_within=(1, 7),
            ),
            Lookalike(
                "(gds|geriatricdepression(scale)?).*(30|long(form)?).*|gds[457]",
                "only the GDS of 15 items is read",
            ),
            Lookalike("globaldeterioration.*|.*reisberg.*", "the Global Deterioration Scale is not read"),
        ),
    ),
    Variable(  # severity, and not the carer's distress
        id="npi_q", name="NPI-Q", phrase="the NPI-Q", group="behaviour", unit="points", worse="high",
        values=Number(0, 36, step=1),
        prose=("npi ?q", "neuropsychiatric inventory questionnaire"),
        columns=f"npiq(total)?(severity)?{SCORE}",
        lookalikes=(
            Lookalike(
                f"npi(10|12)?{SCORE}|npiq.*distress.*",
                "only the NPI-Q's severity, from 0 to 36, is read, as npi_q",
            ),
        ),
    ),

    # Genes
    Variable(
        id="apoe", name="APOE genotype", group="genetics", estimator_input=True,
        values=Choice(("ε2/ε2", "ε2/ε3", "ε2/ε4", "ε3/ε3", "ε3/ε4", "ε4/ε4"), rule="a risk factor only"),
        prose=("apo ?e", "apolipoprotein(?: e)?", "genotyp(?:e|ing|ed)", "genetics?(?: testing)?"),
        strict=True, lasting=True, columns="apoe(genotype|status)?|genotype",
        lookalikes=(
            Lookalike(
                "(apo)?e4(count|carrier|status|alleles|copies)?|naccne4s",
                "an ε4 count is not a genotype; give apoe, such as 3/4",
            ),
        ),
    ),

    # CSF
    Variable(
        id="csf_assay", name="CSF assay", group="biomarker", estimator_input=True,
        values=Choice(CSF_ASSAYS, spellings=_CSF_ASSAYS, titles=_CSF_ASSAY_TITLES),
        prose=(
            "(?:csf )?assay(?= (?:(?:is|was|remains|remained) )?(?:not |un)(?:named|stated|specified|known|recorded))",
        ),
        specimen="csf", specimen_is_assumed=True, strict=True, columns=in_specimen("csf", ASSAY),
    ),
    Variable(
        id="csf_amyloid", name="CSF amyloid, laboratory's reading", phrase="the laboratory's reading of CSF amyloid",
        group="biomarker", marker="A", values=_LABORATORY_READING, specimen="csf", columns=f"csfamyloid{_READING}",
    ),
    Variable(
        id="csf_abeta42", name="CSF Aβ42", group="biomarker", unit="pg/mL", worse="low", marker="A",
        values=LaboratoryValue(20, 8000, level_in_plasma=(5, 60)), assay="csf_assay", estimator_input=True,
        prose=("(?:csf )?(?:abeta|amyloid) ?42",),
        specimen="csf", specimen_is_assumed=True, strict=True, columns=in_specimen("csf", f"{ABETA}1?42|abeta"),
        typical_level=700,
        assay_levels={
            "elecsys1": 980, "elecsys2": 1030, EITHER_ELECSYS: 1030, "lumipulse": 600, "innotest": 550, "alzbio3": 192,
        },
    ),
    Variable(
        id="csf_abeta40", name="CSF Aβ40", group="biomarker", unit="pg/mL",
        values=LaboratoryValue(500, 60000), assay="csf_assay", estimator_input=True,
        prose=("abeta ?40", "amyloid ?40"),
        specimen="csf", specimen_is_assumed=True, strict=True, columns=in_specimen("csf", f"{ABETA}1?40"),
    ),
    Variable(
        id="csf_abeta42_40", name="CSF Aβ42/40", phrase="the Aβ42/40 ratio", group="biomarker", worse="low", marker="A",
        values=LaboratoryValue(0.005, 0.25), assay="csf_assay", ratio_of=("csf_abeta42", "csf_abeta40"),
        estimator_input=True,
        prose=(
            "(?:(?:csf )?(?:abeta|amyloid) ?42|42)(?: ?[/:] ?| to | over )(?:abeta|amyloid)? ?40",
            "(?:csf )?amyloid (?:peptide )?ratio", "ratio of (?:csf )?(?:abeta|amyloid) ?42 to (?:abeta|amyloid)? ?40",
        ),
        specimen="csf", columns=in_specimen("csf", f"{RATIO}{ABETA}1?42{ABETA}?1?40{RATIO}"),
        lookalikes=(
            Lookalike(
                f"(csf)?{ABETA}1?42{ABETA}?1?40.*10+|(csf)?{ABETA}1?40{ABETA}?1?42.*",
                "only the plain ratio of Aβ42 to Aβ40, such as 0.06, is read",
            ),
        ),
    ),
    Variable(
        id="csf_ptau181", name="CSF p-tau181", phrase="CSF [p-tau|phosphorylated tau]", group="biomarker", unit="pg/mL",
        worse="high", marker="T", assay="csf_assay", estimator_input=True,
        values=LaboratoryValue(1, 900, level_in_plasma=(1, 5)),
        prose=("ptau(?: ?181)?", "phosphorylated(?= (?:and|or|nor) ttau)", "phosphorylated (?:form|fraction)"),
        specimen="csf", specimen_is_assumed=True, strict=True, columns=in_specimen("csf", f"{PTAU}(181p?)?"),
        typical_level=40,
        assay_levels={
            "elecsys1": 24, "elecsys2": 27, EITHER_ELECSYS: 27, "lumipulse": 56, "innotest": 60, "alzbio3": 23,
        },
    ),
    Variable(
        id="csf_ttau", name="CSF total tau", group="biomarker", unit="pg/mL", worse="high", marker="N",
        values=LaboratoryValue(5, 50000), assay="csf_assay", estimator_input=True,
        prose=("ttau", "total(?= (?:and|or|nor) ptau)"),
        specimen="csf", specimen_is_assumed=True, strict=True, columns=in_specimen("csf", "(t|total)?tau|tautotal"),
        typical_level=300,
        assay_levels={
            "elecsys1": 266, "elecsys2": 300, EITHER_ELECSYS: 300, "lumipulse": 404, "innotest": 375, "alzbio3": 93,
        },
    ),
    Variable(
        id="csf_ptau181_abeta42", name="CSF p-tau181/Aβ42", phrase="the p-tau/Aβ42 ratio", group="biomarker",
        worse="high", marker="A", values=LaboratoryValue(0.001, 3), assay="csf_assay",
        ratio_of=("csf_ptau181", "csf_abeta42"), estimator_input=True,
        prose=("ptau(?: ?[/:] ?| to | over )(?:(?:csf )?(?:abeta|amyloid) ?42|amyloid)",),
        specimen="csf", columns=in_specimen("csf", f"{RATIO}{PTAU}(181p?)?{ABETA}1?42{RATIO}"),
    ),
    Variable(
        id="csf_ttau_abeta42", name="CSF total tau/Aβ42", phrase="the total tau/Aβ42 ratio", group="biomarker",
        worse="high", marker="A", values=None, assay="csf_assay", ratio_of=("csf_ttau", "csf_abeta42"),
        estimator_input=True,
        prose=("t?tau(?: ?[/:] ?| to | over )(?:(?:csf )?(?:abeta|amyloid) ?42|amyloid)",),
        specimen="csf",
        lookalikes=(
            Lookalike(
                in_specimen("csf", f"(t|total)?tau{ABETA}1?42{RATIO}"),
                "the ratio is computed here; give csf_ttau and csf_abeta42",
            ),
        ),
    ),
    Variable(
        id="csf_nfl", name="CSF NfL", group="biomarker", unit="pg/mL", worse="high", marker="N",
        values=LaboratoryValue(50, 100000),
        prose=("csf neurofilament(?: light)?(?: chain)?",),
        specimen="csf", columns=in_specimen("csf", NFL),
    ),

    # PET and SPECT
    Variable(
        id="amyloid_pet_centiloid", name="Amyloid PET", phrase="amyloid PET", group="biomarker", unit="Centiloids",
        worse="high", marker="A", values=Number(-50, 300, missing_codes=(-1, -4, -9)), estimator_input=True,
        typical=(40, 40),
        prose=(
            "molecular imaging", "amyloid (?:imaging|scan)", "centiloids?(?: scale)?",
            "(?:amyloid |pib |florbetapir |florbetaben |flutemetamol )?pet(?:/ct)?(?: scan(?:ning)?| imaging)?",
            "(?:amyloid )?positron emission tomography(?: scan(?:ning)?| imaging)?",
        ),
        strict=True, columns="(amyloid)?(pet)?centiloids?(value|score|cl)?|amyloidpet(cl)?",
        lookalikes=(
            Lookalike(
                "amyloidpet",
                "its numbers may be SUVRs or codes; if Centiloids, name it amyloid_pet_centiloid",
                median_within=(0, 4),
            ),
            Lookalike(
                "(amyloid|tau|fdg).*suvr.*",
                "an SUVR depends on the tracer and the method; a cut-off file can add it",
            ),
        ),
    ),
    Variable(
        id="amyloid_pet", name="Amyloid PET, visual read", phrase="the visual read of amyloid PET", group="biomarker",
        marker="A", values=_PET_READ,
        prose=("visual(?:ly)? (?:read(?:ing)?|interpretation)",),
        columns=f"(amyloid|{ABETA}|pib|florbetapir|florbetaben|flutemetamol)pet{READ}|petamyloid{READ}",
    ),
    Variable(
        id="tau_pet", name="Tau PET", phrase="tau PET", group="biomarker", marker="T", values=_PET_READ,
        prose=("(?:tau|flortaucipir)[ /]?(?:pet(?:/ct)?(?: scan| imaging)?|imaging|scan)",),
        columns=f"((tau|flortaucipir)pet|pettau){READ}",
    ),
    Variable(
        id="fdg_pet", name="FDG PET", group="biomarker", marker="N",
        values=Choice(
            ("normal", "temporoparietal", "frontotemporal", "occipital", "other"), normal=("normal",),
            abnormal=("temporoparietal", "frontotemporal", "occipital", "other"), rule=_READ_BY_EYE,
            spellings={
                "normal": _NEGATIVE, "temporoparietal": f"(temporoparietal|parietotemporal){_HYPOMETABOLISM}",
                "frontotemporal": f"frontotemporal{_HYPOMETABOLISM}", "occipital": f"occipital{_HYPOMETABOLISM}",
            },
        ),
        prose=("(?:18f )?fdg(?:[ /]?(?:pet(?:/ct)?(?: scan| imaging)?|imaging|scan))?",),
        columns=f"((18f)?fdg(pet)?|petfdg){READ}",
    ),
    Variable(
        id="dat_scan", name="DaT scan", phrase="the DaT scan", group="biomarker",
        values=Choice(
            ("normal", "abnormal"), abnormal=("abnormal",), normal=("normal",), rule=_READ_BY_EYE,
            spellings={"normal": _NEGATIVE, "abnormal": f"{_POSITIVE}|reduced(uptake)?"},
        ),
        prose=(
            "dat ?(?:scan|spect|imaging)",
            "(?:dopamine transporter|fp cit|ioflupane) (?:scan(?:ning)?|spect|imaging|binding|uptake|pet)",
        ),
        columns=f"(dat(scan|spect|imaging)|(fpcit|ioflupane)(spect)?){READ}",
    ),

    # Blood
    Variable(
        id="plasma_assay", name="Plasma assay", group="biomarker", values=Text(_PLASMA_ASSAYS),
        specimen="plasma", columns=f"(plasma)?({PTAU}217)?{ASSAY}(plasma)?",
    ),
    Variable(
        id="plasma_amyloid", name="Blood amyloid test, laboratory's reading", group="biomarker",
        phrase="the laboratory's reading of the blood amyloid test", values=_LABORATORY_READING, specimen="plasma",
        prose=("(?:plasma|blood) amyloid(?: test| result| status|(?= (?:is |was )?(?:positive|negative|borderline)))",),
        columns=f"(plasma|blood)amyloid(test)?({_READING})?",
    ),
    Variable(
        id="plasma_ptau217", name="Plasma p-tau217", phrase="plasma p-tau217", group="biomarker", unit="pg/mL",
        worse="high", values=LaboratoryValue(0.001, 100), assay="plasma_assay", estimator_input=True,
        prose=(
            "(?:(?:plasma|blood|serum) )?ptau217", "(?:plasma|blood)(?: based)? (?:ptau|tau|biomarkers?|markers?)",
            "plasma", "blood (?:based )?test(?:ing)?(?= for)", r"blood(?= (?:or|and) \w* ?biomarker)",
        ),
        specimen="plasma", strict=True, columns=in_specimen("plasma", f"{PTAU}217"),
        lookalikes=(
            Lookalike(
                f"{BLOOD}.*({ABETA}\\d|tau|{NFL}).*|({ABETA}|.*tau|{NFL}).*{BLOOD}",
                "the only blood tests of the kind that are read are p-tau217, Aβ42, their ratio and NfL, in plasma",
            ),
        ),
    ),
    Variable(
        id="plasma_abeta42", name="Plasma Aβ42", phrase="plasma Aβ42", group="biomarker", unit="pg/mL",
        values=LaboratoryValue(0.5, 200), assay="plasma_assay",
        specimen="plasma", columns=in_specimen("plasma", f"{ABETA}1?42"),
    ),
    Variable(
        id="plasma_ptau217_abeta42", name="Plasma p-tau217/Aβ42", phrase="the plasma p-tau217/Aβ42 ratio",
        group="biomarker", worse="high", values=LaboratoryValue(0.0001, 1), assay="plasma_assay",
        ratio_of=("plasma_ptau217", "plasma_abeta42"),
        prose=("(?:plasma )?ptau217 ?[/:] ?abeta42",),
        specimen="plasma", columns=in_specimen("plasma", f"{RATIO}{PTAU}217{ABETA}1?42{RATIO}"),
    ),
    Variable(
        id="plasma_nfl", name="Plasma NfL", phrase="plasma NfL", group="biomarker", unit="pg/mL", worse="high",
        marker="N", values=LaboratoryValue(0.5, 5000), assay="plasma_assay",
        prose=("(?:plasma|blood) (?:nfl|neurofilament(?: light)?(?: chain)?)",),
        specimen="plasma", columns=in_specimen("plasma", NFL),
    ),
    Variable(
        id="egfr", name="eGFR", phrase="the eGFR", group="biomarker", unit="mL/min/1.73 m²", worse="low",
        values=LaboratoryValue(1, 200),
        prose=("(?:estimated )?(?:gfr|glomerular filtration rate)",),
        columns=f"(egfr|estimatedgfr)(ckdepi(2009|2021)?|mdrd)?{UNIT_WORDS['mL/min/1.73 m²']}?",
    ),

    # A radiologist's ratings of an MRI or CT
    Variable(
        id="mta_left", name="Left MTA score", phrase="the left MTA score", group="radiology", worse="high", marker="N",
        values=Number(0, 4, step=1),
        columns=f"((l|lt|left){_MTA}|{_MTA}(l|lt|left){GRADE}){RANGE}",
        lookalikes=(Lookalike(f"(mean)?{_MTA}(mean)?{RANGE}", "it names no side; give mta_left and mta_right"),),
    ),
    Variable(
        id="mta_right", name="Right MTA score", phrase="the right MTA score", group="radiology", worse="high",
        marker="N", values=Number(0, 4, step=1),
        columns=f"((r|rt|right){_MTA}|{_MTA}(r|rt|right){GRADE}){RANGE}",
    ),
    Variable(
        id="fazekas", name="Fazekas grade", phrase="the Fazekas grade", group="radiology", worse="high",
        values=Number(0, 3, step=1),
        prose=("fazekas(?: score| scale)?",),
        columns=f"(wmh)?fazekas(deep|dwmh?)?{GRADE}{RANGE}",
    ),
    Variable(
        id="microbleeds", name="Microbleeds", phrase="the count of microbleeds", group="radiology", worse="high",
        values=Number(0, 500, step=1),
        prose=("(?:cerebral )?micro(?:bleeds?|ha?emorrhages?)",),
        columns="((number|no|n)(of)?)?((cerebral)?(microbleeds?|microha?emorrhages?)|cmbs?)(count|number|n)?",
    ),
)
# fmt: on

VARIABLES = {row.id: row for row in _ROWS}
TESTS = tuple(row.id for row in _ROWS if row.group == "cognition")
SCREENING_TESTS = ("mmse", "moca", "ace3", "rudas")
MEMORY_TESTS = ("logical_memory_delayed", "craft_story_delayed", "ravlt_immediate")
FUNCTION = tuple(row.id for row in _ROWS if row.group == "function")
ASSAYS = {row.assay for row in _ROWS if row.assay}  # the variables that name an assay
LASTING = tuple(row.id for row in _ROWS if row.lasting)
CSF = tuple(row.id for row in _ROWS if row.assay == "csf_assay")
AMYLOID_PET = ("amyloid_pet_centiloid", "amyloid_pet")
CDR = ("cdr", "cdr_sb")  # the global score and the sum of boxes
LAWTON = ("iadl", "iadl_of_5")
LEWY_CORE_FEATURES = ("hallucinations", "fluctuation", "rem_sleep_disorder", "parkinsonism")
MTA = ("mta_left", "mta_right")
