"""DICOM to a `Scan`: files, their headers, stacks of slices, the choice of one, and its voxels.

Of a header, only numbers reach a message. A file is given by its number, since a path may hold a name.
"""
