from emad.readers.images.limits import check_affine as check_affine  # moved
