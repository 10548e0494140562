from emad.clinical.causes import ALZHEIMERS as ALZHEIMERS  # moved
from emad.clinical.causes import NOT_ALZHEIMERS as NOT_ALZHEIMERS  # moved
from emad.clinical.causes import cause_notes as cause_notes  # moved
from emad.clinical.flags import LEADING_FLAGS as LEADING_FLAGS  # moved
