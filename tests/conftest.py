import hashlib
import os
import pickle
import zlib
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from app.routes import App
from filelock import FileLock
from hypothesis import settings

import emad
from emad.anatomy.measure import measure
from emad.anatomy.painting import lost_tissue, painted
from emad.anatomy.registration import template_path
from emad.core.processes import run_each
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.pipeline.reporter import Reporter
from emad.readers.scan import read_scan

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
QUICK_FOLDERS = ("readers", "cohorts", "language", "letters", "clinical", "model", "core", "catalogue", "evaluation")


def pytest_collection_modifyitems(items):
    """Quick files last, so that no process is left alone with a slow one at the end."""
    items.sort(key=lambda item: item.path.relative_to(Path(__file__).parent).parts[0] in QUICK_FOLDERS)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EMAD_TEST_DATA"):
        pytest.skip("EMAD_TEST_DATA is not set")
    return Path(os.environ["EMAD_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def reporter():
    return Reporter()


@pytest.fixture
def model_loaded_once(reporter, monkeypatch):
    """For a test that calls the library many times."""
    for part in ("generator", "measured_by"):
        monkeypatch.setattr(Reporter, part, getattr(reporter, part))


@pytest.fixture
def open_app(reporter, monkeypatch):
    """Starts the app on a folder, and ends the one before it. Long work stays in this process, which has the model."""
    apps = []

    def in_this_process(work, items, _, stop):
        return run_each(work, items, 0, stop)

    def opened(folder, *choices):
        if apps:
            apps.pop().session.close()
        apps.append(App(reporter, folder, *choices))
        return apps[0]

    for module in ("emad.store.batch", "emad.app.draft_scans"):
        monkeypatch.setattr(f"{module}.run_each", in_this_process)
    yield opened
    for app in apps:
        app.session.close()


@pytest.fixture(scope="session")
def template():
    """The ICBM152 T1, shrunk from its outsize head to a usual one. It is symmetric."""
    volume = read_scan(template_path()).volume
    return Volume(volume.voxels, np.diag([0.92, 0.92, 0.92, 1]) @ volume.affine)


@pytest.fixture(scope="session")
def measure_once(tmp_path_factory):
    """`Reporter.measure`, which measures the very same scan only once in a run, whichever process asks for it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def measured_once(reporter, scan):
        voxels = np.ascontiguousarray(scan.volume.voxels)
        facts = (
            reporter.folder.path,
            replace(scan, volume=None),
            scan.volume.affine.tolist(),
            voxels.shape,
            voxels.dtype,
        )
        path = shared / hashlib.sha256(repr(facts).encode() + voxels.tobytes()).hexdigest()
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                return replace(pickle.loads(zlib.decompress(path.read_bytes())), scan=scan)
            found = measure(scan, reporter.segmenters)
            if found.scan is scan:  # it was not turned upright
                path.write_bytes(zlib.compress(pickle.dumps(replace(found, scan=None)), 1))
            return found

    return measured_once


@pytest.fixture
def scans_measured_once(measure_once, monkeypatch):
    """For a test that reports on a scan which other tests measure too."""
    monkeypatch.setattr(Reporter, "measure", measure_once)


@pytest.fixture(scope="session")
def measured(reporter, template, measure_once):
    return measure_once(reporter, Scan(template))


@pytest.fixture(scope="session")
def lopsided(template, measured):
    """The template with a third of its left hippocampus turned to fluid: the marker for every test of sides."""
    left = Volume(measured.labels.voxels == 17, template.affine)
    return painted(template, measured.labels, lost_tissue(left, 1 / 3, from_above=True))


@pytest.fixture(scope="session")
def lopsided_report(lopsided, measure_once, tmp_path_factory):
    """A report folder, with the scan that it was made from beside it."""
    folder = tmp_path_factory.mktemp("lopsided")
    nib.save(nib.Nifti1Image(lopsided.voxels, lopsided.affine), folder / "t1.nii")
    values = {"age": 62, "sex": "male", "mmse": 25, "cdr": 0.5, "date": "2024-03-01"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reporter, "measure", measure_once)
        emad.report(folder / "t1.nii", id="<script>alert(1)</script>", values=values, out=folder / "report")
    return folder / "report"
