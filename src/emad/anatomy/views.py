from emad.anatomy.windows import BRAIN_GRID as BRAIN_GRID  # moved
from emad.anatomy.windows import SEEN as SEEN  # moved
from emad.anatomy.windows import SLAB_SHAPE as SLAB_SHAPE  # moved
from emad.anatomy.windows import SlabPlace as SlabPlace  # moved
from emad.anatomy.windows import cut as cut  # moved
from emad.anatomy.windows import encoder_image as encoder_image  # moved
