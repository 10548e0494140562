from emad.cohorts.cases import annotated_sentences as annotated_sentences  # moved
from emad.cohorts.cases import paid_sentences as paid_sentences  # moved
from emad.cohorts.cases import reference_of as reference_of  # moved
