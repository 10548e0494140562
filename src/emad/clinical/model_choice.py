from emad.clinical.reported_stage import Opinion as Opinion  # moved
from emad.clinical.reported_stage import StageChoice as StageChoice  # moved
from emad.clinical.reported_stage import choosable_stages as choosable_stages  # moved
from emad.clinical.reported_stage import likeliest as likeliest  # moved
from emad.clinical.reported_stage import shares_among as shares_among  # moved
