from emad.readers.images.limits import MAX_IMAGE_BYTES as MAX_IMAGE_BYTES  # moved
from emad.readers.images.limits import size_text as size_text  # moved
