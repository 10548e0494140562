from emad.anatomy.scaling import Conversion as Conversion  # moved
from emad.anatomy.scaling import conversions as conversions  # moved
from emad.anatomy.scaling import norms_on_scale_of as norms_on_scale_of  # moved
