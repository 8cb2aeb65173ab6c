"""Each trap is found on both sides: it explains a prediction, and it puts the blame on a gold query."""

import sqlite3
from contextlib import closing

import pytest

import workbench as wb
from workbench.diagnosis.doubts import doubts

TEAMS = "FROM player p JOIN team t ON p.team_id = t.id"
GAMES = "FROM team t JOIN game g ON g.team_id = t.id"
CUP = "SELECT p.surname FROM player p JOIN game g ON p.team_id = g.team_id"
SHARE = "SELECT 100.0 * sum(t.city = 'Oslo') / count(*) FROM player p {} JOIN team t ON p.team_id = t.id"
KEEPERS = "SELECT surname FROM player WHERE role = 'Keeper'"

# the query that falls into it, one that does not, the question, the flag, the cause, words of both explanations
TRAPS = [
    (KEEPERS.replace("Keeper", "keeper "), KEEPERS, "", "gold's value is not stored", "wrong value", "stores 'Keeper'"),
    (
        "SELECT id FROM game WHERE strftime('%m', starts) = 3",
        "SELECT id FROM game WHERE starts LIKE '%-03-%'",
        "",
        "gold compares text with a number",
        "wrong date",
        "gives text",
    ),
    (
        "SELECT id FROM game WHERE starts BETWEEN '2020-03-01' AND '2020-03-31'",
        "SELECT id FROM game WHERE starts LIKE '2020-03%'",
        "",
        "gold forgets the time of day",
        "wrong date",
        "time of day",
    ),
    (
        "SELECT sum(role = 'Captain') * 100 / count(*) FROM player",
        "SELECT 100.0 * sum(role = 'Captain') / count(*) FROM player",
        "",
        "gold divides whole numbers",
        "wrong arithmetic",
        "integer division",
    ),
    (
        "SELECT surname FROM player ORDER BY age LIMIT 1",
        "SELECT surname FROM player WHERE age = (SELECT min(age) FROM player)",
        "",
        "gold sorts NULLs to the top",
        "missing condition",
        "NULLs sort first",
    ),
    (
        "SELECT surname FROM player WHERE team_id = (SELECT id FROM team WHERE city = 'Oslo')",
        f"SELECT surname {TEAMS} WHERE city = 'Oslo'",
        "",
        "gold uses one row of a subquery",
        "wrong condition",
        "returns 2 rows",
    ),
    (
        "SELECT id FROM player WHERE age > 25 AND role = 'Keeper' OR role = 'Coach'",
        "SELECT id FROM player WHERE age > 25 AND role IN ('Keeper', 'Coach')",
        "",
        "gold lacks parentheses",
        "wrong condition",
        "AND binds",
    ),
    (
        "SELECT surname FROM player WHERE role = 'Captain' AND age = (SELECT max(age) FROM player)",
        "SELECT surname FROM player WHERE role = 'Captain' ORDER BY age DESC LIMIT 1",
        "",
        "gold takes an extreme of all rows",
        "missing condition",
        "over all rows",
    ),
    (
        f"SELECT count(t.id) {GAMES}",
        "SELECT count(*) FROM team WHERE id IN (SELECT team_id FROM game)",
        "",
        "gold counts repeated rows",
        "DISTINCT",
        "4 rows for 3 different team rows",
    ),
    (
        f"{CUP} WHERE g.kind = 'cup'",
        "SELECT surname FROM player p JOIN played ON p.id = player_id JOIN game g ON g.id = game_id AND kind = 'cup'",
        "",
        "gold pairs unrelated rows",
        "missing join",
        "played says which belong together",
    ),
    (
        SHARE.format(""),
        SHARE.format("LEFT"),
        "",
        "gold drops rows from a share",
        "wrong join",
        "drops the rows that have no team",
    ),
    (
        "SELECT name, sum(age) FROM player GROUP BY name",
        "SELECT name, age FROM player",
        "",
        "gold merges namesakes",
        "wrong grouping",
        "share one name",
    ),
    (
        f"SELECT title {GAMES} WHERE kind != 'cup'",
        "SELECT title FROM team WHERE id NOT IN (SELECT team_id FROM game WHERE kind = 'cup')",
        "Which teams have no cup game?",
        "gold negates row by row",
        "wrong condition",
        "just one of its game rows",
    ),
    (
        "SELECT surname, title FROM player, team",
        f"SELECT surname, title {TEAMS}",
        "",
        "gold joins without a condition",
        "wrong join",
        "No condition links",
    ),
]


@pytest.mark.parametrize(
    ("trapped", "sound", "question", "flag", "cause", "words"), TRAPS, ids=[each[3] for each in TRAPS]
)
def test_a_trap_is_found_in_a_prediction_and_in_a_gold(club, trapped, sound, question, flag, cause, words):
    own = wb.diagnose(sound, trapped, club, question=question)
    assert (own.cause, words in own.explanation, own.doubts) == (cause, True, ()), own.explanation
    assert wb.judge(sound, own.repaired_sql, club).correct
    blamed = wb.diagnose(trapped, sound, club, question=question)
    assert (blamed.cause, blamed.repaired_sql, words in blamed.explanation) == ("doubtful gold", None, True)
    assert flag in [doubt.kind for doubt in blamed.doubts]


@pytest.mark.parametrize(
    ("gold", "question", "evidence", "words"),
    [
        ("SELECT count(*) FROM game", "How many teams have a game?", "", "3 different team rows"),
        ("SELECT count(*) FROM game", "How many games do the teams have?", "", None),
        ("SELECT avg(g.fans) FROM game g JOIN played ON game_id = g.id", "", "", "different game rows"),
        (
            "SELECT surname FROM player",
            "List the keepers.",
            "keepers refers to role = 'Keeper'",
            "names role = 'Keeper'",
        ),
        (KEEPERS, "List the keepers.", "keepers refers to role = 'Keeper'; coach refers to role = 'Coach'", None),
        ("SELECT id FROM game WHERE fans >= 40", "", "crowded refers to fans > 40", "evidence has fans > 40"),
        ("SELECT id FROM game WHERE fans >= 40", "Which games had more than 40 fans?", "", "says 'more than 40'"),
        ("SELECT id FROM game WHERE fans <= 40", "Which games had no more than 40 fans?", "", None),
        ("SELECT title FROM team WHERE city = 'Oslo'", "Which teams are in Bergen?", "", "names 'Bergen'"),
        ("SELECT 1.0 * sum(age > 25) / count(*) FROM player", "What percentage is over 25?", "", "gives a fraction"),
        ("SELECT fans FROM game", "How many fans came?", "", "returns 4 rows"),
        ("SELECT title, count(*) FROM team GROUP BY city", "", "", "one title for a group of rows that has 2"),
        ("SELECT id FROM game ORDER BY fans LIMIT 1", "", "busiest refers to MAX(fans)", "sorts by fans"),
        ("SELECT id FROM game ORDER BY fans DESC LIMIT 1", "", "busiest refers to MAX(fans)", None),
        ("SELECT role FROM player", "List the shirt size of each player.", "", "never reads player.shirt size"),
        ("SELECT title FROM team", "List two teams.", "", "asks for two"),
        ("SELECT id FROM game WHERE id = 1 AND team_id = 2 OR team_id = 1 AND id = 2", "", "", None),
        ("SELECT age, role FROM player ORDER BY surname = 'Oz' DESC LIMIT 1", "", "", "has no age"),
        ("SELECT age / 10 FROM player", "", "", None),
        ("SELECT id FROM player WHERE role = 'Striker'", "", "", "never holds 'Striker'"),
    ],
)
def test_a_gold_is_held_against_its_question_and_evidence(club, gold, question, evidence, words):
    details = [doubt.detail for doubt in doubts(gold, None, club, question=question, evidence=evidence)]
    assert [words in detail for detail in details] == [True] if words else not details, details


def test_a_zero_that_the_description_calls_missing(club):
    folder = club.path.with_name("database_description")
    folder.mkdir()
    (folder / "game.csv").write_text("original_column_name,value_description\nfans,0 means that it is unknown\n")
    with closing(sqlite3.connect(club.path)) as connection:
        connection.executescript("UPDATE game SET fans = 0 WHERE id = 3")
    assert (
        wb.diagnose("SELECT avg(fans) FROM game", "SELECT avg(fans) FROM game WHERE fans > 0", club).cause
        == "doubtful gold"
    )


def test_a_repair_never_copies_a_value_that_the_gold_misspells(club):
    diagnosis = wb.diagnose(KEEPERS.lower(), KEEPERS.replace("surname", "name"), club)
    assert diagnosis.explanation.startswith("The gold query is doubtful. player.role stores 'Keeper'")
    assert (diagnosis.cause, diagnosis.repaired_sql) == ("wrong column", KEEPERS)


@pytest.mark.parametrize(
    ("gold", "prediction", "mode", "cause", "words"),
    [
        (
            "SELECT DISTINCT city FROM team",
            "SELECT city FROM team GROUP BY 1",
            "spider",
            "scoring rule",
            "removes DISTINCT",
        ),
        (
            "SELECT sum(fans) / 7.0 * 100 FROM game",
            "SELECT sum(fans) * (100 / 7.0) + 1e-12 FROM game",
            "bird",
            "scoring rule",
            "last digits",
        ),
        (
            f"SELECT title {TEAMS} GROUP BY t.id ORDER BY count(*) DESC LIMIT 1",
            f"SELECT title {TEAMS} GROUP BY t.id ORDER BY count(*) DESC, t.id LIMIT 1",
            "bird",
            "tie in the gold",
            "2 different rows tie",
        ),
        (
            "SELECT title FROM team ORDER BY city DESC LIMIT 1",
            "SELECT title FROM team WHERE city = (SELECT max(city) FROM team)",
            "strict",
            "tie in the gold",
            "which of them",
        ),
    ],
)
def test_the_rule_or_a_tie_is_blamed_where_nothing_else_differs(club, gold, prediction, mode, cause, words):
    diagnosis = wb.diagnose(gold, prediction, club, mode)
    assert (diagnosis.cause, words in diagnosis.explanation) == (cause, True), diagnosis


@pytest.mark.parametrize(
    ("gold", "prediction", "cause", "words"),
    [
        ("SELECT name, age FROM player", "SELECT age, name FROM player", "wrong output format", "Return name, age"),
        (
            "SELECT name, surname FROM player",
            "SELECT name || ' ' || surname AS n FROM player",
            "wrong output format",
            "one text",
        ),
        (
            "SELECT kind FROM game",
            "SELECT iif(kind = 'cup', 'Cup', 'League') FROM game",
            "wrong output format",
            "rewords",
        ),
        (
            "SELECT avg(age > 25) * 100 FROM player",
            "SELECT avg(age > 25) FROM player",
            "wrong arithmetic",
            "is a fraction",
        ),
        (
            "SELECT max(age) - min(age) FROM player",
            "SELECT min(age) - max(age) FROM player",
            "wrong arithmetic",
            "wrong way",
        ),
        (
            "SELECT 1.0 * sum(age) / count(age) FROM player",
            "SELECT CAST(sum(age) AS DECIMAL) / count(age) FROM player",
            "wrong arithmetic",
            "whole",
        ),
        (
            "SELECT strftime('%m', starts) FROM game",
            "SELECT strftime('%d', starts) FROM game",
            "wrong date",
            "another part",
        ),
        (
            "SELECT id FROM game WHERE starts >= date('2021-06-09', '-60 days')",
            "SELECT id FROM game WHERE starts >= date('2021-06-09', '-7 days')",
            "wrong date",
            "-60 days",
        ),
        (
            "SELECT id, sum(fans) OVER (ORDER BY starts) FROM game",
            "SELECT id, sum(fans) OVER () FROM game",
            "wrong window",
            "another order",
        ),
        (
            "SELECT id, lag(fans) OVER (ORDER BY id) FROM game",
            "SELECT id, lead(fans) OVER (ORDER BY id) FROM game",
            "wrong window",
            "LAG",
        ),
        (
            f"SELECT title {GAMES} GROUP BY t.id HAVING sum(fans) > 60",
            "WITH s AS (SELECT team_id, max(fans) * 1 AS n FROM game GROUP BY 1) "
            "SELECT title FROM team JOIN s ON id = team_id WHERE n > 60",
            "wrong aggregate",
            "MAX(fans) with SUM(",
        ),
        (
            f"SELECT title {GAMES} WHERE kind = 'cup'",
            "WITH a AS (SELECT * FROM game WHERE kind = 'cup' AND fans > 20), b AS (SELECT team_id FROM a) "
            "SELECT title FROM team JOIN b ON id = team_id",
            "extra condition",
            "Remove the condition fans > 20 in a",
        ),
        (
            'SELECT "shirt size" FROM player',
            "SELECT p.shirt size FROM player p WHERE shirt size != ''",
            "invalid SQL",
            "needs quotes",
        ),
        (
            "SELECT team_id FROM player",
            "SELECT team\\_id FROM player; This query lists them.",
            "invalid SQL",
            "More text follows",
        ),
        (KEEPERS, f"```SQLite\n{KEEPERS}\n```", "invalid SQL", "code fence"),
        (KEEPERS, KEEPERS.replace("Keeper", "Kee%"), "wrong condition", "only LIKE"),
        ("SELECT 'it''s'", "SELECT 'it\\'s'", "invalid SQL", "quote twice"),
        (f"SELECT t.city {TEAMS}", f"SELECT p.city {TEAMS}", "invalid SQL", "city is a column of team, not of player"),
    ],
)
def test_todays_sql_is_explained_in_its_own_terms(club, gold, prediction, cause, words):
    diagnosis = wb.diagnose(gold, prediction, club, "bird")
    assert (diagnosis.cause, words in diagnosis.explanation) == (cause, True), diagnosis
    assert wb.judge(gold, diagnosis.repaired_sql, club, "bird").correct


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (387, "doubtful gold"),
        (388, "doubtful gold"),
        (810, "doubtful gold"),
        (753, "scoring rule"),
        (845, "tie in the gold"),
        (769, "wrong condition"),
    ],
)
def test_failures_of_a_public_system_on_spider(shared, index, cause):
    data = wb.load_dataset(shared / "datasets/spider")
    prediction = (shared / "datasets/predictions/spider-dev/dail-sql-gpt4.txt").read_text().splitlines()[index]
    assert wb.diagnose(data[index].sql, prediction, data.database(data[index].db_id), "official").cause == cause


@pytest.mark.parametrize(
    ("prediction", "kind", "words"),
    [
        (KEEPERS[:-3], "cut off", "breaks off inside a quote"),
        ("SELECT surname FROM player WHERE age IN (21,", "cut off", "breaks off before its end"),
        ("SELECT surname FROM player WHERE name = 'Bo' AND role = '", "cut off", "breaks off"),
        ("SELECT surname FROM players", "unknown name", "no such table: players"),
        ("SELECT year(age) FROM player", "unknown name", "no such function: year"),
        ("SELECT surname FROM player WHERE name IN ('O'Hara', 'D'Arcy')", "syntax error", "unescaped apostrophe"),
        ("SELECT surname FROM player WHERE role = 'Kids' Coach'", "syntax error", "unescaped apostrophe"),
        ("SELECT max(age)) FROM player", "syntax error", "opens 1 parentheses and closes 2"),
        (
            "SELECT (SELECT 1 FROM team), round(age FROM player)",
            "syntax error",
            "FROM cannot follow: …SELECT (SELECT 1 FROM team), round(age",
        ),
        ("SELECT surname FROM player WHERE max(age) > 1", "", "misuse of aggregate"),
    ],
)
def test_invalid_sql_is_told_where_it_goes_wrong(club, prediction, kind, words):
    diagnosis = wb.diagnose(KEEPERS, prediction, club)
    assert (diagnosis.cause, diagnosis.kind) == ("invalid SQL", kind)
    assert words in diagnosis.explanation


def test_a_gold_that_joins_an_unused_table_is_mended_without_it(club):
    gold = "SELECT count(*) FROM game g JOIN player p ON p.team_id = g.team_id JOIN team t ON t.id = p.team_id"
    (doubt,) = doubts(f"{gold} WHERE kind = 'cup' AND city = 'Oslo'", None, club)
    assert club.fetch(doubt.mended).rows == [(2,)]
