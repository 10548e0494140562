from emad.evaluation.anatomy.robustness import wording as wording  # moved
