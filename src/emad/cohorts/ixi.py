from emad.cohorts.labelled_scans import IXI as STUDY  # moved  # noqa: F401
from emad.cohorts.labelled_scans import IxiPerson as Person  # moved  # noqa: F401
from emad.cohorts.labelled_scans import labelled_ixi_scan as labelled_scan  # moved  # noqa: F401
from emad.cohorts.labelled_scans import read_ixi as read_people  # moved  # noqa: F401
