import os
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import settings

import emad
from emad.anatomy.painting import lost_tissue, painted
from emad.anatomy.template import template_path
from emad.clinical.cutoffs import Cutoffs
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.model.folder import ModelFolder
from emad.pipeline.reporter import Reporter
from emad.readers.scan import read_scan

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EMAD_TEST_DATA"):
        pytest.skip("EMAD_TEST_DATA is not set")
    return Path(os.environ["EMAD_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def reporter():
    return Reporter(ModelFolder.open(), Cutoffs.read())


@pytest.fixture(scope="session")
def template():
    """The ICBM152 T1, shrunk from its outsize head to a usual one. It is symmetric."""
    volume = read_scan(template_path()).volume
    return Volume(volume.voxels, np.diag([0.92, 0.92, 0.92, 1]) @ volume.affine)


@pytest.fixture(scope="session")
def measured(reporter, template):
    return reporter.measure(Scan(template))


@pytest.fixture(scope="session")
def lopsided(template, measured):
    """The template with a third of its left hippocampus turned to fluid: the marker for every test of sides."""
    left = Volume(measured.labels.voxels == 17, template.affine)
    return painted(template, measured.labels, lost_tissue(left, 1 / 3, from_above=True))


@pytest.fixture(scope="session")
def lopsided_report(lopsided, tmp_path_factory):
    """A report folder, with the scan that it was made from beside it."""
    folder = tmp_path_factory.mktemp("lopsided")
    nib.save(nib.Nifti1Image(lopsided.voxels, lopsided.affine), folder / "t1.nii")
    values = {"age": 62, "sex": "male", "mmse": 25, "cdr": 0.5, "date": "2024-03-01"}
    emad.report(folder / "t1.nii", id="<script>alert(1)</script>", values=values, out=folder / "report")
    return folder / "report"
