from emad.language.read.claims import CONCLUDING_SUBJECTS as CONCLUDING_SUBJECTS  # moved
from emad.language.read.claims import named_stage as named_stage  # moved
