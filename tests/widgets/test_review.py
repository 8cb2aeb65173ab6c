import pytest

import workbench as wb
from tests.widgets.acting import do
from workbench.runs.connection import transaction

LABELS = ["full consistency", "SQL inconsistency"] * 15


@pytest.fixture
def captions():
    captions = wb.CaptionSet("teaching-train-30/caption-set-3b")
    for result, label in zip(captions.run.results, LABELS, strict=True):
        captions.rate(result.index, "first", label)
    return captions


def test_agreement_is_hidden_until_the_rater_has_finished(captions):
    review = wb.CaptionReview(captions, "second")
    pages = [
        do(review, "rate", f"{each.index} {label}") for each, label in zip(captions.run.results, LABELS, strict=True)
    ]
    assert ["kappa" in page for page in pages] == [False] * 29 + [True]


def test_nor_does_an_empty_name_show_it_midway(captions):
    review = wb.CaptionReview(captions, "second")
    for each, label in zip(captions.run.results[:2], LABELS, strict=False):
        do(review, "rate", f"{each.index} {label}")
    assert "kappa" not in do(review, rater="") and "kappa 1.00" in do(review, "finish", rater="second")


def test_a_mistyped_rater_is_left_out_and_can_be_chosen_or_removed(captions):
    for result, label in zip(captions.run.results, LABELS, strict=True):
        captions.rate(result.index, "second", label)
    review, argument = wb.CaptionReview(captions, "secnod"), f"{captions.run.results[0].index} full inconsistency"
    do(review, "rate", argument)
    do(review, "rate", argument)  # a click that was drawn for the same query
    assert len(captions.ratings()["secnod"]) == 1 and "kappa 1.00 , for first, second on" in do(review, rater="second")
    assert "on the 1 queries" in do(review, **{"counts secnod": "on"})
    assert "1 label would be deleted" in do(review, "remove", "secnod") and "secnod" in captions.ratings()
    do(review, "approve")
    assert captions.agreement() == (2, 30, 1.0) == captions.agreement(["first", "second"])


def test_a_name_in_another_letter_case_is_the_same_rater(captions):
    review, index = wb.CaptionReview(captions, " FIRST"), captions.run.results[0].index
    assert "you have labelled 30" in do(review, "rate", f"{index} full inconsistency")
    assert list(captions.ratings()) == ["first"]
    assert captions.ratings()["first"][index] == "full inconsistency"
    assert captions.agreement(["First", "first"]).raters == 1


def test_a_rater_who_was_stored_under_two_spellings_is_one(captions):
    one, two = (result.index for result in captions.run.results[:2])
    with transaction(write=True) as store:
        for row in [(one, "bo", LABELS[0]), (two, "bo", LABELS[0]), (one, "Bo", LABELS[1])]:
            store.execute("INSERT INTO rating VALUES (?, ?, ?, ?)", (captions.run.id, *row))
    assert captions.ratings()["Bo"] == {one: LABELS[1], two: LABELS[0]}
    captions.remove_rater("BO")
    assert list(captions.ratings()) == ["first"]
