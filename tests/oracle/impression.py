"""The Impression's order and length, and the sentences that a report may not lack."""

from oracle import flags, next_steps, staging, statements

# What speaks against the cause may come in any order.
PLACES = {
    "urgent": 0,
    "stage": 1,
    "leaning": 1,
    "cause": 2,
    "pattern": 3,
    "flag": 3,
    "caveat": 3,
    "conflict": 3,
    "course": 4,
    "next step": 5,
}
NEVER_CUT = ("urgent", "flag", "conflict")  # these stay in the Impression, and do not count towards its length
MOST = 5


def faults(chart, sentences):
    texts = [sentence["text"] for sentence in sentences]
    impression = [sentence["text"] for sentence in sentences if sentence.get("section") == "Diagnosis"]
    topics = [found[0][0] for text in impression if (found := statements.wordings_of(text, chart))]
    if not set(topics) <= set(PLACES) or topics != sorted(topics, key=PLACES.get):
        yield f"the Impression is out of order: {', '.join(topics)}"
    if len([topic for topic in topics if topic not in NEVER_CUT]) > MOST + len(flags.leading(chart)):
        yield f"the Impression is too long: {', '.join(topics)}"
    if topics.count("stage") != 1:
        yield "the Impression does not give the stage once"
    for topic, meaning in statements.meanings(chart):
        if meaning.due and not any(map(meaning.match, impression if topic in (*NEVER_CUT, "cause") else texts)):
            yield f"no sentence tells of {meaning.due}"
    steps = " ".join(text for text in impression if text.startswith("Next step"))
    needs_imaging = staging.is_impaired(chart) and next_steps.is_unscanned(chart)
    has_mood_alone = next_steps.MOOD in steps and next_steps.IMAGING not in steps
    if needs_imaging and has_mood_alone and "rapid_decline" not in flags.raised(chart):
        yield "mood displaces imaging"
