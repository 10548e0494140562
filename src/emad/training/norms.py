"""The stage that fits the norms and, from OASIS-1's whole scans, the scale of its table and the place of its slabs."""

import logging
from collections.abc import Iterable

from pydantic import BaseModel

from emad.anatomy.measure import measure
from emad.anatomy.norms import LEAST_CONTROLS, Control, Norms
from emad.anatomy.scaling import Scaling
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.slab import fit_slab_place, search_region
from emad.cohorts import oasis1
from emad.cohorts.labelled_scans import manual_scans
from emad.cohorts.records import Record
from emad.model.folder import ModelFolder
from emad.training.people import People, first_visits
from emad.training.run import Run

logger = logging.getLogger(__name__)


class Measured(BaseModel):
    """The whole scans' volumes by session, kept so that other folds need not measure them again."""

    segmenter: str
    volumes_ml: dict[str, dict[str, float]]


def fit_norms(run: Run) -> None:
    run.once(lambda: _fit(run))


def _fit(run: Run) -> None:
    data, segmenters = run.config.data, Segmenters.load(run.folder)
    if data.oasis1 and data.manual_labels:
        sessions = oasis1.read_sessions(run.data / data.oasis1)
        training = {name: each for name, each in sessions.items() if each.fold != data.held_out_fold}
        measured = _measured(run, segmenters, set(training)).volumes_ml
        pairs = [
            (each.table_ml, measured[name]) for name, each in training.items() if name in measured and each.table_ml
        ]
        run.folder.write("scaling", Scaling.fit(pairs))
    people = People.read(run.config, run.data, run.folder.read("scaling", Scaling)).outside(data.held_out_fold)
    shipped = ModelFolder.open().read("norms", Norms)
    if len(_controls(people.records)) < LEAST_CONTROLS and shipped.segmenter == segmenters.checksum:
        logger.info(
            "norms: fewer than %d healthy people have a measured scan, so the shipped norms stay", LEAST_CONTROLS
        )
        run.folder.write("norms", shipped)
    else:
        run.folder.write("norms", norms_of(people.records, segmenters.checksum))


def norms_of(records: Iterable[Record], segmenter: str) -> Norms:
    usable = _controls(records)
    controls = [Control(r.visit.age or 0, r.visit.sex, r.volumes_ml or {}) for r in usable]
    source = f"{len(controls)} healthy people of {', '.join(sorted({r.study or 'the cohort' for r in usable}))}"
    return Norms.fit(controls, source, segmenter)


def _controls(records: Iterable[Record]) -> list[Record]:
    def is_control(record: Record) -> bool:
        if record.study in (oasis1.STUDY, "oasis1"):  # it recruited its young people as healthy, and rated few of them
            return record.label in ("CN", None)
        # Volumes imported from FreeSurfer lie several percent off the segmenter's, and would shift every percentile.
        return record.label == "CN" and not (record.origins and record.images is None)

    return first_visits(r for r in records if r.volumes_ml and r.visit.age and not r.simulated and is_control(r))


def _measured(run: Run, segmenters: Segmenters, training: set[str]) -> Measured:
    kept, data = ModelFolder(run.out / "norms"), run.config.data
    if (kept.path / "measured.json").exists() and (
        old := kept.read("measured", Measured)
    ).segmenter == segmenters.checksum:
        return old
    volumes, regions = {}, {}
    for scan in manual_scans(run.data / str(data.manual_labels)):
        logger.info("norms: measuring %s", scan.session)
        found = measure(scan.scan(), segmenters)
        volumes[str(scan.session)] = found.volumes
        if scan.session in training:
            regions[str(scan.session)] = search_region(found)
    slabs = oasis1.read_slabs(run.data / str(data.oasis1))
    run.folder.write("slab", fit_slab_place([*regions.values()], [slabs[name] for name in regions]))
    kept.path.mkdir(exist_ok=True)
    kept.write("measured", measured := Measured(segmenter=segmenters.checksum, volumes_ml=volumes))
    return measured
