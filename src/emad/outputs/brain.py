from emad.outputs.slices import Brain as Brain  # moved
from emad.outputs.slices import region_colour as region_colour  # moved
