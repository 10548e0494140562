from emad.evaluation.clinical.letter_check import evaluate_real_letters as evaluate_real_letters  # moved
