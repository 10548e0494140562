"""The check that the `train` extra is installed: the packages that only training, evaluation and export need."""

from importlib.util import find_spec

from emad.core.errors import MissingExtraError

_TRAIN = (
    "torch", "onnxscript", "accelerate", "matplotlib", "nltk", "peft", "rouge_score", "sacrebleu", "sklearn",
    "transformers",
)  # fmt: skip


def require_train_extra(purpose: str) -> None:
    if missing := [name for name in _TRAIN if find_spec(name) is None]:
        raise MissingExtraError(
            f"{purpose} needs emad's `train` extra, and {missing[0]} is missing. "
            'In the clone, run: pip install ".[train]"'
        )
