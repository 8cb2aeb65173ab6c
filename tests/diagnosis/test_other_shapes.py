"""A prediction that is built unlike its gold is repaired in its own shape, or said to be built differently."""

import json
import re

import pytest

import workbench as wb
from workbench.datasets.predictions import read_predictions

TEAMS = "FROM player p JOIN team t ON p.team_id = t.id"
GAMES = "FROM team t JOIN game g ON g.team_id = t.id"
IN_OSLO = "team_id IN (SELECT id FROM team WHERE city = 'Oslo')"
BY_ROLE = "SELECT sum(CASE WHEN role = 'Keeper' THEN 1 ELSE 0 END) - sum(role = 'Coach') FROM player"
ROLE = "(SELECT count(*) FROM player WHERE role = '{}')"
OLD = "(SELECT count(*) FROM player WHERE role = '{}' AND age > 31)"
RANKED = "SELECT id FROM (SELECT id, row_number() OVER ({}) AS n FROM game) WHERE n <= {}"
TOP_TWO = "SELECT id FROM game ORDER BY fans DESC LIMIT 2"
CROWDS = "WITH c AS (SELECT team_id, {} AS n FROM game {} GROUP BY 1) SELECT title FROM team JOIN c ON id = team_id"
CROWDED = f"SELECT title {GAMES} GROUP BY t.id HAVING sum(fans) > 60"
HAS_GAME = "SELECT title FROM team t WHERE {} (SELECT 1 FROM game g WHERE {} AND {})"

# cause, gold, prediction, words of the first sentence
ONE_FAULT = [
    ("wrong value", BY_ROLE, f"SELECT {ROLE.format('Captain')} - {ROLE.format('Coach')}", "'Keeper'"),
    (
        "wrong value",
        f"{BY_ROLE} WHERE age > 32",
        f"SELECT {OLD.format('Keeper')} - {OLD.format('Coach')}",
        "not on others",
    ),
    ("wrong arithmetic", BY_ROLE, f"SELECT {ROLE.format('Keeper')} + {ROLE.format('Coach')}", "+ where -"),
    ("extra condition", BY_ROLE, f"SELECT {OLD.format('Keeper')} - {OLD.format('Coach')}", "age > 31"),
    (
        "missing condition",
        f"{BY_ROLE} WHERE age > 31",
        f"SELECT {ROLE.format('Keeper')} - {ROLE.format('Coach')}",
        "A filter on age is missing",
    ),
    (
        "missing condition",
        f"{BY_ROLE} WHERE age > 31",
        f"SELECT {OLD.format('Keeper')} - {ROLE.format('Coach')}",
        "has age > 31 too",
    ),
    (
        "missing condition",
        f"SELECT sum(role = 'Keeper') - sum(role = 'Coach') {TEAMS} WHERE city = 'Bergen'",
        f"SELECT {ROLE.format('Keeper')} - {ROLE.format('Coach')}",
        "city",
    ),
    (
        "missing condition",
        f"SELECT {OLD.format('Keeper')} * 1.0 / (SELECT count(*) FROM player)",
        "SELECT sum(CASE WHEN role = 'Keeper' THEN 1 ELSE 0 END) * 1.0 / count(*) FROM player",
        "age",
    ),
    (
        "wrong value",
        "SELECT sum(fans) FROM game WHERE kind = 'cup'",
        "SELECT sum(CASE WHEN kind = 'league' THEN fans ELSE 0 END) FROM game",
        "'cup'",
    ),
    (
        "wrong aggregate",
        "SELECT sum(iif(kind = 'league', fans, 0)) - sum(iif(kind = 'cup', fans, 0)) FROM game",
        "SELECT (SELECT count(*) FROM game WHERE kind = 'league') - (SELECT count(*) FROM game WHERE kind = 'cup')",
        "counts rows, where the gold query adds up fans",
    ),
    (
        "wrong column",
        f"SELECT surname {TEAMS} WHERE city = 'Oslo'",
        f"SELECT name FROM player WHERE {IN_OSLO}",
        "surname",
    ),
    (
        "wrong condition",
        f"SELECT surname {TEAMS} WHERE city = 'Oslo'",
        f"SELECT surname FROM player WHERE NOT {IN_OSLO}",
        "NOT IN",
    ),
    (
        "wrong value",
        f"SELECT surname FROM player WHERE {IN_OSLO}",
        f"SELECT surname {TEAMS} WHERE city = 'Bergen'",
        "'Oslo'",
    ),
    (
        "wrong value",
        "SELECT surname FROM player p JOIN team t ON t.id = team_id WHERE t.id = 2",
        "SELECT surname FROM player WHERE team_id = (SELECT id FROM team WHERE title = 'The Bats')",
        "'Bats'",
    ),
    (
        "wrong condition",
        f"SELECT DISTINCT title {GAMES} WHERE fans > 50",
        HAS_GAME.format("EXISTS", "g.team_id = t.id", "fans < 50"),
        "fans > 50",
    ),
    (
        "wrong condition",
        "SELECT title FROM team t LEFT JOIN game g ON g.team_id = t.id AND kind = 'cup' WHERE g.id IS NULL",
        HAS_GAME.format("EXISTS", "g.team_id = t.id", "kind = 'cup'"),
        "EXISTS",
    ),
    (
        "wrong join",
        f"SELECT DISTINCT title {GAMES} WHERE fans > 50",
        HAS_GAME.format("EXISTS", "g.id = t.id", "fans > 50"),
        "team_id",
    ),
    ("wrong window", TOP_TWO, RANKED.format("ORDER BY fans", 2), "least values first"),
    ("wrong window", TOP_TWO, RANKED.format("PARTITION BY kind ORDER BY fans DESC", 2), "PARTITION BY kind"),
    ("wrong window", TOP_TWO, RANKED.format("ORDER BY starts DESC", 2), "fans"),
    ("wrong value", TOP_TWO, RANKED.format("ORDER BY fans DESC", 3), "LIMIT 2"),
    ("wrong ordering", RANKED.format("ORDER BY fans DESC", 3), TOP_TWO, "n <= 3"),
    ("wrong ordering", RANKED.format("ORDER BY fans", 2), TOP_TWO, "greatest values first"),
    (
        "wrong aggregate",
        "SELECT id FROM game ORDER BY fans DESC LIMIT 1",
        "SELECT id FROM game WHERE fans = (SELECT min(fans) FROM game)",
        "MAX(fans)",
    ),
    (
        "wrong ordering",
        "SELECT id FROM game WHERE fans = (SELECT max(fans) FROM game)",
        "SELECT id FROM game ORDER BY fans LIMIT 1",
        "least values first",
    ),
    ("wrong value", CROWDED, CROWDS.format("sum(fans)", "") + " WHERE n > 50", "> 60"),
    ("wrong condition", CROWDED, CROWDS.format("sum(fans)", "") + " WHERE n < 60", "> 60"),
    ("wrong aggregate", CROWDED, CROWDS.format("avg(fans)", "") + " WHERE n > 60", "averages fans"),
    ("extra condition", CROWDED, CROWDS.format("sum(fans)", "WHERE kind = 'cup'") + " WHERE n > 60", "kind = 'cup'"),
    (
        "DISTINCT",
        f"SELECT count(DISTINCT name) {TEAMS}",
        "SELECT count(name) FROM player WHERE team_id IN (SELECT id FROM team)",
        "distinct values",
    ),
    (
        "wrong value",
        "SELECT surname FROM player WHERE role = 'Coach' OR age > 31",
        "SELECT surname FROM player WHERE role = 'Coach' UNION SELECT surname FROM player WHERE age > 25",
        "31",
    ),
    (
        "wrong value",
        f"SELECT title FROM team EXCEPT SELECT title {GAMES} WHERE kind = 'cup'",
        "SELECT title FROM team WHERE id NOT IN (SELECT team_id FROM game WHERE kind = 'league')",
        "'cup'",
    ),
]


def selects(sql):
    return sql.upper().count("SELECT")


@pytest.mark.parametrize(("cause", "gold", "prediction", "words"), ONE_FAULT, ids=range(len(ONE_FAULT)))
def test_one_fault_gets_one_edit_in_the_predictions_shape(club, cause, gold, prediction, words):
    diagnosis = wb.diagnose(gold, prediction, club)
    assert (diagnosis.cause, len(diagnosis.changes)) == (cause, 1), diagnosis
    assert words in diagnosis.meaning
    assert selects(diagnosis.repaired_sql) >= selects(prediction)
    assert wb.judge(gold, diagnosis.repaired_sql, club).correct


def test_the_shared_cases(shared):
    db = wb.Database(shared / "datasets/chinook/Chinook_Sqlite.sqlite")
    for case in json.loads((shared / "cases/other-shapes.json").read_text())["cases"]:
        diagnosis = wb.diagnose(case["gold"], case["prediction"], db)
        assert diagnosis.cause in case["causes"], diagnosis
        assert re.search(case["says"], diagnosis.meaning), diagnosis
        assert (len(diagnosis.changes), selects(diagnosis.repaired_sql)) == (1, selects(case["prediction"]))
        assert wb.judge(case["gold"], diagnosis.repaired_sql, db).correct


def test_with_no_small_repair_only_what_is_certain_is_said(club):
    gold = f"SELECT max(fans) {GAMES} WHERE city = 'Oslo' AND kind = 'cup'"
    diagnosis = wb.diagnose(gold, f"SELECT EXISTS (SELECT 1 FROM player WHERE {IN_OSLO} AND age > 20)", club)
    assert (diagnosis.cause, diagnosis.repaired_sql, diagnosis.changes) == ("built differently", None, ())
    assert "The prediction returns (1), and the gold query (40)." in diagnosis.explanation
    assert "Only the prediction reads player; tests age > 20" in diagnosis.explanation
    assert "Only the gold query reads game; tests game.kind = 'cup'" in diagnosis.explanation
    assert "Oslo" not in diagnosis.explanation
    assert "counter-example" in diagnosis.explanation


def test_the_same_count_and_grouping_in_other_words_are_no_difference(club):
    gold = f"SELECT title {GAMES} GROUP BY t.id HAVING count(g.id) > 0 EXCEPT SELECT title FROM team WHERE id = 3"
    busy = "SELECT team_id FROM game GROUP BY team_id HAVING count(*) > 0"
    prediction = f"SELECT EXISTS (SELECT 1 FROM player JOIN ({busy}) b ON b.team_id = player.team_id)"
    diagnosis = wb.diagnose(gold, prediction, club)
    assert "uses EXCEPT" in diagnosis.explanation
    assert "> 0" not in diagnosis.explanation
    assert "groups by" not in diagnosis.explanation


def test_a_join_that_the_gold_makes_through_a_third_table_is_no_difference(club):
    gold = f"SELECT max(fans) {TEAMS} JOIN game g ON g.team_id = t.id WHERE city = 'Oslo' AND kind = 'cup'"
    prediction = "SELECT EXISTS (SELECT 1 FROM player p JOIN game g ON g.team_id = p.team_id)"
    diagnosis = wb.diagnose(gold, prediction, club)
    assert "Only the prediction uses EXISTS." in diagnosis.explanation


def test_columns_that_join_two_aliases_of_a_table_are_not_taken_to_be_equal(club):
    prediction = "SELECT g.id FROM game g JOIN team a ON a.id = g.id JOIN team b ON b.id = g.team_id"
    diagnosis = wb.diagnose(f"{prediction} WHERE g.id = g.team_id", prediction, club)
    assert "a condition that the prediction does not have" in diagnosis.meaning


def test_a_condition_in_an_or_is_not_called_missing(club):
    gold = f"SELECT surname {TEAMS} WHERE role = 'Captain' AND age > 25"
    prediction = f"SELECT surname FROM player WHERE {IN_OSLO} AND (role = 'Captain' OR age > '25') AND age > 22"
    diagnosis = wb.diagnose(gold, prediction, club, "bird")
    assert diagnosis.cause == "wrong condition"
    assert "one side of an OR" in diagnosis.meaning


def test_rounding_is_named_where_the_formulas_differ_in_harmless_ways_too(club):
    gold = "SELECT round(CAST(count(CASE WHEN role = 'Coach' THEN id END) AS REAL) * 100 / count(id), 3) FROM player"
    diagnosis = wb.diagnose(gold, "SELECT sum(role = 'Coach') * 100.0 / count(*) FROM player", club, "bird")
    assert diagnosis.meaning == "The gold query rounds its result, and the prediction does not."
    assert diagnosis.repaired_sql == "SELECT ROUND(SUM(role = 'Coach') * 100.0 / COUNT(*), 3) FROM player"


@pytest.mark.parametrize("condition", ["", "WHERE id = 1"], ids=["alone", "with another fault"])
def test_no_cause_is_made_up_for_other_last_digits(make_database, condition):
    db = make_database(
        "CREATE TABLE rate (id INTEGER PRIMARY KEY, part REAL, share REAL GENERATED ALWAYS AS (round(part / 3, 15)));"
        "INSERT INTO rate VALUES (1, 1), (2, 2);"
    )
    diagnosis = wb.diagnose("SELECT part / 3 FROM rate", f"SELECT share FROM rate {condition}", db, "bird")
    assert "last digits" in diagnosis.explanation
    assert "order" not in diagnosis.explanation


def test_a_join_that_does_nothing_for_the_gold_is_not_advised(club):
    diagnosis = wb.diagnose(f"SELECT DISTINCT city {GAMES}", "SELECT DISTINCT title FROM team", club)
    assert diagnosis.repaired_sql == "SELECT DISTINCT city FROM team"


def test_another_way_between_two_tables_is_a_wrong_join(make_database):
    db = make_database(
        """
        CREATE TABLE town (id INTEGER PRIMARY KEY, title TEXT);
        CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, home INT REFERENCES town);
        CREATE TABLE job (person_id INT REFERENCES person, town_id INT REFERENCES town);
        INSERT INTO town VALUES (1, 'Oslo'), (2, 'Bergen');
        INSERT INTO person VALUES (1, 'Ana', 1), (2, 'Bo', 2);
        INSERT INTO job VALUES (1, 2), (2, 2);
        """
    )
    query = "SELECT name, title FROM person p {}"
    through = "JOIN job j ON j.person_id = p.id JOIN town t ON t.id = j.town_id"
    diagnosis = wb.diagnose(query.format("JOIN town t ON t.id = p.home"), query.format(through), db)
    assert diagnosis.cause == "wrong join"
    assert "through job, where the gold query matches" in diagnosis.meaning


def test_a_value_that_is_reworded_around_a_subquery_is_named(club):
    gold = "SELECT kind FROM game ORDER BY fans DESC LIMIT 1"
    diagnosis = wb.diagnose(gold, f"SELECT CASE WHEN ({gold}) = 'cup' THEN 'Yes' ELSE 'No' END", club)
    assert diagnosis.cause == "wrong output format"
    assert diagnosis.meaning == "The prediction rewords a value as 'Yes', and the gold query does not."


def test_a_limit_in_place_of_every_least_row_leads_the_explanation(club):
    gold = "SELECT id FROM team WHERE city = (SELECT max(city) FROM team)"
    diagnosis = wb.diagnose(gold, "SELECT id FROM team WHERE city IS NOT NULL ORDER BY city DESC LIMIT 1", club)
    assert diagnosis.meaning.startswith("The gold query keeps every row that has the greatest city")


def test_a_division_of_whole_numbers_is_told_of_though_no_small_repair_is_found(club):
    gold = f"SELECT avg(n) FROM (SELECT sum(fans) AS n {GAMES} WHERE city = 'Oslo' GROUP BY t.id)"
    diagnosis = wb.diagnose(gold, "SELECT (SELECT count(*) FROM played) / (SELECT count(*) FROM player)", club)
    assert diagnosis.cause == "built differently"
    assert "integer division drops the fraction" in diagnosis.explanation


def test_not_in_is_quoted_as_people_write_it(club):
    diagnosis = wb.diagnose("SELECT title FROM team", "SELECT title FROM team WHERE id NOT IN (1, 2)", club)
    assert "requires id NOT IN (1, 2)," in diagnosis.meaning


def test_a_gold_without_parentheses_around_the_two_ends_of_an_edge_is_doubted(make_database):
    db = make_database(
        """
        CREATE TABLE town (id INTEGER PRIMARY KEY);
        CREATE TABLE road (start INT REFERENCES town, finish INT REFERENCES town, kind TEXT);
        INSERT INTO town VALUES (1), (2);
        INSERT INTO road VALUES (1, 2, 'paved'), (2, 1, 'paved'), (2, 1, 'gravel');
        """
    )
    query = "SELECT count(*) FROM road WHERE kind = 'paved' AND {}start = 1 OR finish = 1{}"
    assert wb.diagnose(query.format("", ""), query.format("(", ")"), db).cause == "doubtful gold"


def test_a_flagged_gold_is_not_copied(club):
    diagnosis = wb.diagnose("SELECT fans FROM game", "SELECT sum(fans) FROM game", club, question="How many fans came?")
    assert (diagnosis.cause, diagnosis.repaired_sql) == ("doubtful gold", None)
    assert diagnosis.meaning.startswith("The gold query is doubtful: The question asks for one number")


@pytest.mark.parametrize(
    ("system", "index", "cause", "never"),
    [
        ("gpt-4", 38, "extra condition", "missing"),
        ("gpt-4", 62, "built differently", "missing"),
        ("gpt-4", 292, "wrong value", "weight_kg"),
        ("gpt-4", 424, "wrong value", "tie"),
        ("gpt-4", 458, "missing condition", "County is missing"),
        ("ta-gpt-4-turbo", 75, "wrong aggregate", "budget"),
        ("ta-gpt-4-turbo", 77, "wrong output format", "attendance"),
        ("ta-gpt-4-turbo", 400, "doubtful gold", "Join"),
        ("ta-gpt-4-turbo", 426, "built differently", "Join"),
        ("ta-gpt-4-turbo", 434, "wrong aggregate", "formula"),
    ],
)
def test_failures_of_public_systems_on_bird(shared, system, index, cause, never):
    data = wb.load_dataset(shared / "datasets/bird-mini-dev")
    sql = read_predictions(shared / f"datasets/predictions/bird-mini-dev/{system}.json", data)[index]
    example = data[index]
    words = {"question": example.question, "evidence": example.evidence}
    diagnosis = wb.diagnose(example.sql, sql, data.database(example.db_id), "bird", **words)
    assert diagnosis.cause == cause, diagnosis
    assert never not in diagnosis.explanation
