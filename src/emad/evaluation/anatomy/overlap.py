from emad.evaluation.anatomy.accuracy import dice as dice  # moved
