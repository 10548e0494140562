from emad.catalogue.variables import POINTS as POINTS  # moved
from emad.catalogue.variables import SECONDS as SECONDS  # moved
from emad.catalogue.variables import UNIT_WORDS as UNIT_WORDS  # moved
