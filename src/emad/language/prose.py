"""What a decoder of free prose needs, and one of emad's own wordings does not."""

from emad.clinical.assessment import Assessment
from emad.core.evidence import Evidence
from emad.language.prompt import is_model_input


def results_in_words(case: Assessment) -> str:
    """The evidence as text for the prompt. Prose has ordinary numbers, and a fused vector cannot carry their digits."""
    lines = [_in_words(item) for item in case.items.values() if is_model_input(item)]
    markers = [f"{group} {status}" for group, status in case.biomarkers if status != "unknown"]
    return "".join(f"{line}\n" for line in [*lines, *markers])


def _in_words(item: Evidence) -> str:
    value = item.value if isinstance(item.value, str) else f"{item.bound or ''}{item.value:.10g}"
    status = "" if item.status == "unrated" else item.status
    return " ".join(filter(None, [item.name, value, item.percentile_text, status]))
