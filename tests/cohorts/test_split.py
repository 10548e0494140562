from collections import Counter

import pytest

from emad.cohorts.records import Record
from emad.cohorts.split import check_split, with_folds
from emad.core.errors import EmadError


def record(person, fold=None, visit=None, **fields):
    return Record(person=person, fold=fold, visit={"id": visit}, **fields)


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([record("a", 0), record("a", 3)], "person a lies in folds 0 and 3"),
        ([record("a", 0), record("a")], "person a lies in folds 0 and none"),
        ([record("OAS1_0007", 0), record("bids-OASIS10007", 1)], "person OAS1_0007 lies in folds 0 and 1"),
        ([record("a", 1, "v"), record("b", 1, "v")], "visit v is given more than once"),
        ([record("OAS1_0001", 0), record("OAS2_0001", 1)], "OASIS-1 and OASIS-2 share people"),
        ([record("OAS1_0001", 0), record("bids-OAS30001")], "OASIS-1 and OASIS-3 share people"),
        ([record("a", 0, study="oasis2"), record("b", 1, study="oasis3")], "OASIS-2 and OASIS-3 share people"),
    ],
)
def test_a_leak_is_named(records, cause):
    with pytest.raises(EmadError, match=cause):
        check_split(records)


def test_folds_are_by_person_stratified_and_independent_of_order_and_other_studies():
    labels = ["CN"] * 50 + ["MCI"] * 25 + ["Dementia"] * 10
    records = [record(f"p{n}", visit=f"p{n}-1", label=label, study="a") for n, label in enumerate(labels)]
    records += [record(f"p{n}", visit=f"p{n}-0", label="CN", study="a") for n in range(85)]
    folded = with_folds(records, {})
    check_split(folded)
    expected = {(fold, label): labels.count(label) // 5 for fold in range(5) for label in labels}
    assert Counter((each.fold, each.label) for each in folded[:85]) == expected
    assert with_folds([*records[::-1], record("q", study="0")], {})[-2::-1] == folded
    assert with_folds(records, {"p3": 4})[3].fold == 4


def test_pooled_oasis_releases_are_never_held_out():
    folded = with_folds([record("OAS1_0001"), record("OAS1_0002"), record("OAS2_0001"), record("adni-2")], {})
    check_split(folded)
    assert [each.fold for each in folded] == [None, None, None, 0]
