from emad.pipeline.findings import date_findings as date_findings  # moved
from emad.pipeline.findings import header_findings as header_findings  # moved
