from emad.readers.images.formats import read_nifti as read_nifti  # moved
