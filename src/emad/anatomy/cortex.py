from emad.anatomy.segment import LESION as LESION  # moved
