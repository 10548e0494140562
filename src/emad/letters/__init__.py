"""Checking a clinician's letter against the record: from its file, through its layout and times, to the verdicts."""
