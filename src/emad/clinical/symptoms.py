from emad.clinical.scores import is_amnestic as is_amnestic  # moved
