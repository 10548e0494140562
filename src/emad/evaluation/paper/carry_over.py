"""Domain shift: the estimate from a whole scan, against that from the stored slab and volumes used in training."""

import numpy as np

from emad.anatomy.measure import measure
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.windows import SlabPlace, cut
from emad.cohorts.cases import case_of
from emad.cohorts.labelled_scans import manual_scans
from emad.evaluation.result_table import Table
from emad.model.estimator import Estimator
from emad.pipeline.estimate import probabilities
from emad.training.estimator import scored_case
from emad.training.run import Run


def carry_over_table(run: Run) -> Table:
    """Most of these people are young, and users get no estimate for them. The two inputs can still be compared."""
    segmenters, estimator = Segmenters.load(run.folder), Estimator.load(run.folder)
    records, gaps = {record.visit.id: record for record in run.everyone.records if record.volumes_ml}, []
    for scan in manual_scans(run.data / str(run.config.data.manual_labels)):
        if record := records.get(scan.session):
            measured = measure(scan.scan(), segmenters)
            slab = cut(measured, "slab", run.folder.read("slab", SlabPlace))
            whole = case_of(record.model_copy(update={"volumes_ml": measured.volumes}), run.norms, slab)
            cases = scored_case(run, record), whole.without(*run.config.data.label_defining)
            from_stored, from_whole = probabilities(estimator, [case.for_estimate() for case in cases])
            gaps.append(abs(from_whole["CN"] - from_stored["CN"]))
    row = [str(len(gaps)), f"{np.mean(gaps):.3f}", f"{max(gaps, default=np.nan):.3f}"]
    return Table(
        "P(impaired) from a whole scan and from the stored inputs", ["Scans", "Mean gap", "Largest gap"], [row]
    )
