"""The gauge that shows a clinical value against its cut-off."""

import pytest

from emad.outputs.charts import BEYOND, CLEAR, GREY_ZONE, gauges
from emad.outputs.shapes import Area
from emad.readers.tables.table_visits import read_visit

ZONES = {"normal": CLEAR, "borderline": GREY_ZONE, "abnormal": BEYOND}


@pytest.mark.parametrize(
    "values",
    [
        "cdr=0 cdr_sb=0 fazekas=3 mta_left=2 mta_right=1 faq=6 mmse=23 iadl=8",
        "cdr=0.5 cdr_sb=0.5 fazekas=2 mta_left=2 mta_right=2 faq=5 mmse=24 iadl=7 gds15=5",
        "cdr=3 fazekas=0 mta_left=4 mta_right=0 faq=30 mmse=0 iadl=4 gds15=6",
        "fazekas=1 mmse=26 moca=30 plasma_assay=lumipulse plasma_ptau217=0.5 egfr=40",
        "mmse=27 csf_assay=elecsys2 csf_abeta42=1030 amyloid_pet_centiloid=20",
    ],
)
def test_a_pointer_stands_within_the_zone_of_its_status(reporter, values):
    report = reporter.report(read_visit(None, None, ["age=80", *values.split()])[0])
    items = {item.id: item for item in report.evidence}
    for name, gauge in gauges(report).items():
        *zones, pointer = (shape for shape in gauge.shapes if isinstance(shape, Area))
        for place in (pointer.points[-1][0] - 1, pointer.points[-1][0] + 1):
            under = [zone for zone in zones if min(zone.points)[0] < place < max(zone.points)[0]]
            assert under[-1].colour == ZONES[items[name].status], name
