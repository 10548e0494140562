"""The reference reports, which the decoder learns from."""

import oracle
from clinical.builders import assess
from language.samples import sample_of, samples

from emad.language.write.draft import is_well_formed, parsed, rendered


def test_the_oracle_finds_no_fault():
    assert [fault for sample in samples() for fault in oracle.faults(sample.report)] == []


def test_a_reference_survives_being_written_and_read():
    for sample in samples():
        draft = rendered(sample.lines)
        assert is_well_formed(draft)
        assert [(line.section, line.text) for line in parsed(draft)] == [(x.section, x.text) for x in sample.lines]


def test_testing_is_not_called_normal_while_a_test_is_unrated():
    texts = [sentence.text for sentence in sample_of(assess(mmse=25, adas13=50)).sentences]
    assert not [text for text in texts if text.startswith("Cognitive testing")]
