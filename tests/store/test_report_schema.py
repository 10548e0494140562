"""The published JSON schema of report.json."""

import json
from pathlib import Path

import jsonschema

from emad.core.report import Report

TESTS = Path(__file__).parents[1]
SCHEMA = json.loads((TESTS.parent / "docs" / "report.schema.json").read_bytes())


def test_the_published_schema_is_the_reports_own_and_fits_new_and_stored_reports(lopsided_report):
    assert Report.model_json_schema() == SCHEMA  # docs/reports.md has the command that writes it
    validator = jsonschema.Draft202012Validator(SCHEMA)
    for path in (*TESTS.glob("data/stored/*/report.json"), lopsided_report / "report.json"):
        validator.validate(report := json.loads(path.read_bytes()))
    assert not validator.is_valid(report | {"biomarkers": {"A": "maybe", "T": "unknown", "N": "unknown"}})
