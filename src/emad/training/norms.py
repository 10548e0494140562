"""The stage `norms`: measures healthy people's scans, and fits the norms, the volume scalings and the slab's place."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np
from pydantic import BaseModel

from emad.anatomy.measure import measure
from emad.anatomy.norms import LEAST_CONTROLS, Control, Norms, Volumes
from emad.anatomy.scaling import Conversion, Scaling, conversions
from emad.anatomy.segmenters import Segmenters
from emad.cohorts.labelled_scans import IXI, IxiPerson, manual_scans, read_ixi
from emad.cohorts.open_data import read_oasis1
from emad.cohorts.records import Record
from emad.cohorts.split import oasis_release
from emad.model.folder import ModelFolder
from emad.readers.scan import read_scan
from emad.training.people import People, first_visits
from emad.training.run import Run
from emad.training.slab_place import fit_slab_place, search_region

logger = logging.getLogger(__name__)


class Measured(BaseModel):
    """The whole scans' volumes by session or person, kept so that other folds need not measure them again."""

    segmenter: str
    cortex_segmenter: str | None = None
    volumes_ml: dict[str, dict[str, float]]


def fit_norms(run: Run) -> None:
    run.once(lambda: _fit(run))


def _fit(run: Run) -> None:
    data, segmenters = run.config.data, Segmenters.load(run.folder)
    ixi_people = read_ixi(run.data / data.ixi) if data.ixi else {}
    sessions = read_oasis1(run.data / data.oasis1) if data.oasis1 and data.manual_labels else {}
    training = {name: each for name, each in sessions.items() if each.fold != data.held_out_fold}
    measured = _measured(run, segmenters, training, ixi_people).volumes_ml
    if training:
        run.folder.write("scaling", scaling_of(training, measured))
    people = People.read(run.config, run.data, run.folder.read("scaling", Scaling)).outside(data.held_out_fold)
    shipped = ModelFolder.open().read("norms", Norms)
    if len(_controls(people.records)) + len(ixi_people) < LEAST_CONTROLS and shipped.segmenter == segmenters.checksum:
        logger.info(
            "norms: fewer than %d healthy people have a measured scan, so the shipped norms stay", LEAST_CONTROLS
        )
        run.folder.write("norms", shipped)
    else:
        norms = norms_of(people.records, ixi_people, measured, segmenters.checksum, segmenters.cortex_checksum or "")
        run.folder.write("norms", norms)


def scaling_of(people: Mapping[str, Record], measured: Mapping[str, Volumes]) -> Scaling:
    """From those who have both a row in their study's table and a measured scan."""
    pairs = [(each.table_ml, measured[name]) for name, each in people.items() if each.table_ml and name in measured]
    return Scaling.fit(pairs)


def norms_of(
    records: Iterable[Record],
    ixi_people: Mapping[str, IxiPerson],
    measured: Mapping[str, Volumes],
    segmenter: str,
    cortex_segmenter: str = "",
) -> Norms:
    """The curves are fitted to every control's volumes, which mostly come from other tools' tables.

    Their spread is then widened to hold the controls whose scans are in `measured`, by visit id or IXI id. The lobes'
    curves are fitted to emad's own volumes alone: a table's lobes vary together in another way, and raise false alarms.
    """
    usable = _controls(records)
    controls = [Control(r.visit.age or 0, r.visit.sex, r.volumes_ml or {}) for r in usable]
    visits = {str(record.visit.id): record.visit for record in usable}
    scanned = [Control(visit.age or 0, visit.sex, measured[name]) for name, visit in visits.items() if name in measured]
    studies = {oasis_release(record) or record.study or "the cohort" for record in usable}
    imported = [c for c, r in zip(controls, usable, strict=True) if not r.table_ml and r.visit.id not in measured]
    if ixi_people:
        controls += _ixi_controls(ixi_people, measured)
        scanned += [Control(p.age, p.sex, measured[name]) for name, p in ixi_people.items() if name in measured]
        studies.add(IXI)
    people = f"healthy people of {' and '.join(sorted(studies))}"
    norms = Norms.fit(controls, f"{len(controls)} {people}", segmenter)
    norms = norms.with_lobes([*imported, *scanned], people, cortex_segmenter)
    return norms.widened(scanned) if len(scanned) >= LEAST_CONTROLS else norms


def _ixi_controls(people: Mapping[str, IxiPerson], measured: Mapping[str, Volumes]) -> list[Control]:
    """emad's own volumes where there is a scan; otherwise the table's, put on emad's scale at that person's age.

    One factor would not do: the table's hippocampi fall with age far less than emad's, or FreeSurfer's.
    """
    controls = [Control(each.age, each.sex, measured[name]) for name, each in people.items() if name in measured]
    both = [(p.age, p.table_ml, measured[name]) for name, p in people.items() if p.table_ml and name in measured]
    if len(both) < LEAST_CONTROLS:
        return controls
    names = [name for name in both[0][1] if name in both[0][2]]
    log_ratios = np.log([[max(own[name], 0.01) / table[name] for name in names] for _, table, own in both])
    slopes, intercepts = np.polyfit([age for age, _, _ in both], log_ratios, 1)
    for name, person in people.items():
        if person.table_ml and name not in measured:
            scaling = Scaling(factors=dict(zip(names, np.exp(intercepts + slopes * person.age), strict=True)))
            controls.append(Control(person.age, person.sex, scaling.applied(person.table_ml)))
    return controls


def _controls(records: Iterable[Record]) -> list[Record]:
    def is_control(record: Record) -> bool:
        if record.study == "oasis1":  # it recruited its young people as healthy, and rated few of them
            return record.label in ("CN", None)
        # Volumes imported from FreeSurfer lie several percent off the segmenter's, and would shift every percentile.
        from_freesurfer = record.table_ml or (record.origins and record.images is None)
        return record.label == "CN" and not from_freesurfer

    return first_visits(r for r in records if r.volumes_ml and r.visit.age and not r.simulated and is_control(r))


def _measured(
    run: Run, segmenters: Segmenters, training: Mapping[str, Record], ixi_people: Mapping[str, IxiPerson]
) -> Measured:
    cache = ModelFolder(run.out / "norms")
    if (cache.path / "measured.json").exists():
        earlier = cache.read("measured", Measured)
        if (earlier.segmenter, earlier.cortex_segmenter) == (segmenters.checksum, segmenters.cortex_checksum):
            return earlier
    volumes = {}
    for name, person in ixi_people.items():
        if person.scan:
            logger.info("norms: measuring %s", name)
            found = measure(read_scan(person.scan), segmenters)
            if not found.doubts:
                volumes[name] = found.volumes
    if training:
        volumes |= _measure_oasis(run, segmenters, training)
    cache.path.mkdir(exist_ok=True)
    measured = Measured(segmenter=segmenters.checksum, cortex_segmenter=segmenters.cortex_checksum, volumes_ml=volumes)
    cache.write("measured", measured)
    return measured


def _measure_oasis(run: Run, segmenters: Segmenters, training: Mapping[str, Record]) -> dict[str, dict[str, float]]:
    """Also writes what else needs these scans: the slab's place, and the conversion from an earlier segmenter."""
    data, volumes, regions = run.config.data, {}, {}
    scans = {str(scan.session): scan for scan in manual_scans(run.data / str(data.manual_labels))}
    for session, scan in scans.items():
        logger.info("norms: measuring %s", session)
        found = measure(scan.scan(), segmenters)
        volumes[session] = found.volumes
        if session in training:
            regions[session] = search_region(found)
    slabs = [np.asarray(training[session].image("slab")) for session in regions]
    run.folder.write("slab", fit_slab_place([*regions.values()], slabs))
    if run.config.structures and run.config.structures.start_from:
        folder = ModelFolder.open(run.config.structures.start_from)
        earlier = Segmenters.load(folder)
        pairs = [(measure(scan.scan(), earlier).volumes, volumes[session]) for session, scan in scans.items()]
        kept = {"norms_before": folder.read("norms", Norms), "earlier": next(reversed(conversions(folder)), None)}
        conversion = Conversion.fit(pairs, earlier.checksum, segmenters.checksum)
        run.folder.write("conversion", conversion.model_copy(update=kept))
    return volumes
