import pytest

from workbench.diagnosis.doubts import doubts

NEWEST = "SELECT title FROM book ORDER BY year DESC LIMIT"
TIE = ["gold depends on a tie"]


@pytest.mark.parametrize(
    ("gold", "mode", "kinds"),
    [
        ("SELECT name FROM author", "strict", []),
        ("SELECT name FROM author WHERE 0", "strict", ["both results empty"]),
        ("SELECT nmae FROM author", "strict", ["gold fails"]),
        (f"{NEWEST} 1", "strict", TIE),
        (f"{NEWEST} 2", "strict", []),
        (f"{NEWEST} 2", "official", TIE),
        (f"{NEWEST} 2 OFFSET 1", "strict", TIE),
        (f"SELECT book_id FROM book WHERE title = ({NEWEST} 1)", "strict", TIE),
        (f"SELECT year FROM book WHERE title = ({NEWEST} 1)", "strict", []),
        ("SELECT year FROM book ORDER BY year DESC LIMIT 1", "official", []),
        ("SELECT title FROM book LIMIT 1", "strict", TIE),
        ("SELECT year AS y, title FROM book UNION SELECT 1, 'x' ORDER BY y DESC LIMIT 1", "strict", TIE),
    ],
)
def test_flags_on_the_gold(books, gold, mode, kinds):
    assert [doubt.kind for doubt in doubts(gold, gold, books, mode=mode)] == kinds


def test_numbers_stored_as_text_matter_where_they_are_put_in_order(make_database):
    db = make_database("CREATE TABLE car (power TEXT); INSERT INTO car VALUES ('95'), ('130'), ('null')")
    (doubt,) = doubts("SELECT max(power) FROM car", "SELECT 130", db)
    assert (doubt.kind, "'95' sorts after '130'" in doubt.detail) == ("numbers stored as text", True)
    assert doubts("SELECT avg(power) FROM car", "SELECT 130", db) == []


def test_only_systems_that_are_wrong_in_the_same_way_cast_doubt(books):
    systems = {"a": "SELECT 2", "b": "SELECT 1 + 1", "c": "SELECT 3", "d": None, "e": "SELECT 1"}
    assert doubts("SELECT 1", "SELECT 2", books, systems) == []
    (doubt,) = doubts("SELECT 1", "SELECT 2", books, {**systems, "f": "SELECT 2.0"})
    assert doubt.detail == "3 of 6 systems return the same other result: a, b, f."
