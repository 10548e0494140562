from emad.cohorts.open_data import BRAINLAT as STUDY  # moved  # noqa: F401
from emad.cohorts.open_data import BRAINLAT_GROUPS as GROUPS  # moved  # noqa: F401
from emad.cohorts.open_data import BRAINLAT_TABLE as TABLE  # moved  # noqa: F401
from emad.cohorts.open_data import brainlat_groups as read_groups  # moved  # noqa: F401
from emad.cohorts.open_data import read_brainlat as read_brainlat  # moved
