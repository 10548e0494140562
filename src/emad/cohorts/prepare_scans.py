"""Segment a cohort's scans in parallel, and give its records their volumes and image views.

Results are cached, so an import can resume.
"""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from emad.anatomy.measure import measure
from emad.anatomy.segmenters import CortexSegmenter, Segmenters
from emad.anatomy.windows import SlabPlace, cut
from emad.catalogue.structures import REQUIRED_REGIONS
from emad.cohorts.dropped import Dropped
from emad.cohorts.records import Record
from emad.core.errors import EmadError, ModelError, ScanError, without_path
from emad.core.files import replace_file, staging_folder
from emad.core.processes import WorkerDied, run_each
from emad.model.folder import ModelFolder
from emad.readers.scan import read_scan, scan_checksum

logger = logging.getLogger(__name__)

Source = tuple[Path, int | None]  # a scan, and its DICOM series


class Measured(BaseModel):
    volumes_ml: dict[str, float]
    sides_known: bool
    warnings: tuple[str, ...]
    doubts: dict[str, str]  # by evidence id: why a volume cannot be trusted


def with_measurements(
    records: Sequence[Record], model: ModelFolder, folder: Path, workers: int, dropped: list[Dropped]
) -> list[Record]:
    """With the volumes and views of their scans. `folder` caches the results for the same files and model."""
    checksums = Segmenters.checksum_of(model), CortexSegmenter.checksum_of(model)
    identity = (version("emad"), *checksums, model.checksum("head.json", "slab.json"))
    _segmenters(model, identity)  # a model that cannot be loaded is refused before any worker starts
    sources = [(record.scan, record.series) for record in records if record.scan]
    files = {source: folder / f"{_cache_key(*source, identity)}.npz" for source in sources}
    results: dict[Source, Measured | str] = {source: done for source in files if (done := _cached(files[source]))}
    waiting = [(source, views) for source, views in files.items() if source not in results]
    logger.info("Preparing %d scans; %d more are ready from an earlier run.", len(waiting), len(results))
    folder.mkdir(parents=True, exist_ok=True)
    processes = workers if min(workers, len(waiting)) > 1 else 0
    with closing(run_each(partial(_prepare, model, identity), waiting, processes)) as finished:
        for count, (number, result) in enumerate(finished, 1):
            if isinstance(result, WorkerDied):
                raise EmadError(
                    "A process that prepares scans was ended, perhaps for lack of memory. Run again with fewer "
                    "workers: the scans that are done are kept."
                )
            results[waiting[number][0]] = result
            logger.info("%d/%d %s", count, len(waiting), f"refused: {result}" if isinstance(result, str) else "ok")
    return [
        _updated(each, results[each.scan, each.series], files[each.scan, each.series], dropped) if each.scan else each
        for each in records
    ]


def _prepare(model: ModelFolder, identity: object, item: tuple[Source, Path]) -> Measured | str:
    """Or why the scan was refused. Its views are stored at the path, and the result beside them."""
    (path, series), views = item
    try:
        measured = measure(read_scan(path, series), _segmenters(model, identity))
        place = model.read("slab", SlabPlace)
        slab, brain = cut(measured, "slab", place), cut(measured, "brain", place)
    except ModelError:
        raise  # it would be the same for every scan
    except Exception as error:  # a fault of emad's own, or of the machine, must not cost the other scans
        why = without_path(error, path, "The scan")
        return why if isinstance(error, ScanError) else f"{type(error).__name__}: {why}"
    warnings = tuple(finding.message for finding in measured.findings if finding.severity == "warning")
    summary = Measured(
        volumes_ml=measured.volumes, sides_known=measured.scan.sides_known, warnings=warnings, doubts=measured.doubts
    )
    with staging_folder(views.parent) as staging:
        np.savez_compressed(staging / views.name, slab=slab, brain=brain)
        (staging / views.name).replace(views)
    replace_file(views.with_suffix(".json"), summary.model_dump_json().encode())
    return summary


def _updated(record: Record, measured: Measured | str, views: Path, dropped: list[Dropped]) -> Record:
    """emad's own volumes replace FreeSurfer's, since they are what it will see in use."""
    origins = record.origins or {}
    place = origins["scan"]
    if isinstance(measured, str):
        dropped.append(Dropped("scan", record.person, place, measured))
        return record
    volumes, doubts = measured.volumes_ml, measured.doubts
    if doubt := next((doubts[name] for name in REQUIRED_REGIONS if name in doubts), None):
        # A report would give the estimator neither these volumes nor the image.
        dropped.append(Dropped("volumes", record.person, place, f"They are in doubt because of {doubt}."))
        return record.model_copy(update={"scan_warnings": measured.warnings or None})
    if not all(volumes[name] > 0 for name in REQUIRED_REGIONS):  # lesions may be absent
        dropped.append(Dropped("volumes", record.person, place, "A structure was measured at 0 mL."))
        return record.model_copy(update={"images": views})
    if doubt := next(iter(doubts.values()), None):
        why = f"The cortex is in doubt because of {doubt}. The volumes that are not in doubt are kept."
        dropped.append(Dropped("volumes", record.person, place, why))
    return record.model_copy(
        update={
            "volumes_ml": {name: ml for name, ml in volumes.items() if name not in doubts},
            "table_ml": None,
            "sides_known": measured.sides_known,
            "images": None if doubts else views,
            "scan_warnings": measured.warnings or None,
            "origins": origins | {"volumes_ml": f"measured in {place}"},
        }
    )


def _cached(views: Path) -> Measured | None:
    try:
        return Measured.model_validate_json(views.with_suffix(".json").read_bytes()) if views.is_file() else None
    except (OSError, ValidationError):
        return None


def _cache_key(path: Path, series: int | None, identity: object) -> str:
    return hashlib.sha256(repr((identity, scan_checksum(path), series)).encode()).hexdigest()[:24]


@cache
def _segmenters(model: ModelFolder, identity: object) -> Segmenters:
    """Loaded once in each process. `identity` keeps the cache from serving a folder that has been trained since."""
    return Segmenters.load(model)
