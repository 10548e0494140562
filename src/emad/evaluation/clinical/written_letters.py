from emad.evaluation.clinical.letter_check import error_outcomes as error_outcomes  # moved
