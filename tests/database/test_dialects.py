"""The dialect reaches prompts, grammars, verdicts, diagnoses, counter-examples and conversations."""

import json

import pytest

import workbench as wb
from tests.fakes import Scripted
from tests.methods.test_grammar import accepts
from tests.servers import chinook_on_each, chinook_on_mariadb, spelt_for
from workbench.database.overlay import Overlay
from workbench.database.values import mentioned_values
from workbench.dialogue.state import state_of
from workbench.methods.grounded.backtracking import restarts
from workbench.methods.grounded.grammar import select_grammar, widened
from workbench.methods.periods import period_notes
from workbench.sql.dialects import POSTGRESQL, SchemaNames
from workbench.sql.hardness import hardness
from workbench.sql.parse import parse

SHOP = """
CREATE TABLE maker (id INT PRIMARY KEY, name TEXT NOT NULL UNIQUE, country VARCHAR(9));
CREATE TABLE "Sale" (id INT PRIMARY KEY, maker_id INT REFERENCES maker, day DATE, paid BOOLEAN, note BYTEA,
    units INT CHECK (units > 0), twice INT GENERATED ALWAYS AS (units * 2) {});
CREATE VIEW large AS SELECT * FROM "Sale" WHERE units > 5;
INSERT INTO maker VALUES (1, 'Acme', 'Chile'), (2, 'Bolt', 'Peru'), (3, 'Coil', 'Peru');
INSERT INTO "Sale" (id, maker_id, day, paid, note, units)
VALUES (1, 1, '2024-01-31', true, 'a', 3), (2, 1, '2023-06-01', false, 'b', 9), (3, 2, '2024-05-05', true, NULL, 7);
"""
ALBUMS = "FROM album a JOIN artist r ON a.artist_id = r.artist_id"
BRAZIL = "SELECT first_name FROM customer WHERE country = 'Brazil'"
LONGEST = "SELECT name FROM track ORDER BY milliseconds DESC LIMIT 3"
COUNTRIES = "SELECT country, count(*) FROM customer GROUP BY country"
# A gold query, a prediction, and the outcome.
PAIRS = [
    (BRAZIL, "SELECT c.first_name FROM customer AS c WHERE 'Brazil' = c.country", "match"),
    (BRAZIL, BRAZIL.replace("Brazil", "brazil"), "mismatch"),
    (BRAZIL, BRAZIL.replace("first", "last"), "mismatch"),
    (BRAZIL, BRAZIL.replace("=", "<>"), "mismatch"),
    (BRAZIL, "SELECT first_name FROM customer", "mismatch"),
    (BRAZIL, f"{BRAZIL} AND city = 'Brasília'", "mismatch"),
    (BRAZIL, BRAZIL.replace("customer", "employee"), "mismatch"),
    (BRAZIL, BRAZIL.replace("first_name", "first_name, city"), "mismatch"),
    (BRAZIL, BRAZIL.replace("first_name", "nickname"), "error"),
    (BRAZIL, BRAZIL.replace("WHERE", "WHERE AND"), "error"),
    (BRAZIL, None, "no_sql"),
    (LONGEST, LONGEST.replace("DESC", "ASC"), "mismatch"),
    (LONGEST, LONGEST.replace("3", "5"), "mismatch"),
    (LONGEST, LONGEST.replace("milliseconds", "track_id"), "mismatch"),
    (COUNTRIES, "SELECT count(customer_id), country FROM customer GROUP BY 2", "match"),
    (f"{COUNTRIES} ORDER BY 2 DESC", f"{COUNTRIES} ORDER BY 2 DESC, 1 DESC", "match"),
    (f"{COUNTRIES} ORDER BY 2 DESC", f"{COUNTRIES} ORDER BY 1", "mismatch"),
    (f"{COUNTRIES} HAVING count(*) > 4", f"{COUNTRIES} HAVING count(*) >= 4", "mismatch"),
    ("SELECT avg(total) FROM invoice", "SELECT sum(total) / count(*) FROM invoice", "match"),
    ("SELECT sum(total) FROM invoice", "SELECT avg(total) FROM invoice", "mismatch"),
    ("SELECT DISTINCT country FROM customer", "SELECT country FROM customer", "mismatch"),
    (f"SELECT title, name {ALBUMS}", f"SELECT title, name {ALBUMS.replace('a.artist_id', 'a.album_id')}", "mismatch"),
    (f"SELECT count(*) {ALBUMS}", f"SELECT count(*) {ALBUMS.replace('JOIN', 'RIGHT JOIN')}", "mismatch"),
    (
        "SELECT count(*) FROM invoice WHERE invoice_date >= '2025-01-01'",
        "SELECT count(*) FROM invoice WHERE invoice_date >= '2024-01-01'",
        "mismatch",
    ),
    (
        "SELECT city FROM customer INTERSECT SELECT city FROM employee",
        "SELECT city FROM customer UNION SELECT city FROM employee",
        "mismatch",
    ),
]


@pytest.fixture(params=["duckdb", "postgresql"])
def shop(request, make_on):
    return make_on(request.param, SHOP.format("STORED" if request.param == "postgresql" else ""))


@pytest.fixture(scope="module")
def chinooks(postgres, mariadb, shared, tmp_path_factory):
    source = shared / "datasets" / "chinook"
    return [*chinook_on_each(postgres, source, tmp_path_factory.mktemp("chinook")), chinook_on_mariadb(mariadb, source)]


@pytest.mark.slow
@pytest.mark.parametrize(("gold", "prediction", "outcome"), PAIRS)
def test_the_engines_give_equal_verdicts_and_causes(chinooks, gold, prediction, outcome):
    # MySQL's usual collations ignore letter case, so there 'brazil' is right.
    engines = chinooks[:3] if "brazil" in (prediction or "") else chinooks
    pairs = [(spelt_for(db, gold), prediction and spelt_for(db, prediction), db) for db in engines]
    assert {wb.judge(*pair).outcome for pair in pairs} == {outcome}
    if outcome != "match":
        [cause] = {wb.diagnose(*pair).cause for pair in pairs}
        assert cause


@pytest.mark.slow
def test_mini_devs_postgresql_golds_are_parsed(shared):
    folder = shared / "datasets" / "bird-mini-dev"
    for record in json.loads((folder / "mini_dev_postgresql.json").read_bytes()):
        assert parse(record["SQL"], SchemaNames({}, POSTGRESQL)).selects and hardness(record["SQL"])


@pytest.mark.parametrize("settings", [{}, {"shots": 0}, {"schema_format": "create_table"}, {"method": "grounded"}])
def test_prompts_name_the_dialect(shop, settings):
    model = Scripted("SELECT nope FROM maker", "SELECT name FROM maker WHERE country ILIKE 'peru'")
    wb.ask("Which makers are in Peru?", shop, model=model, **settings)
    for request in model.requests:
        assert shop.dialect.name in request.prompt and "SQLite" not in request.instruction
        assert '"Sale"' in request.prompt or shop.dialect.name == "DuckDB"
    if settings == {"method": "grounded"}:
        assert f"{shop.dialect} rejects" in model.requests[1].prompt and "country = 'Peru'" in model.requests[0].prompt


def test_columns_and_values_are_found_in_the_dialect(shop):
    sql = """SELECT name::text FROM maker m JOIN "Sale" s ON m.id = maker_id WHERE EXTRACT(YEAR FROM day) = 2024"""
    assert {("maker", "name"), ("Sale", "day")} <= set(wb.intercol([sql], shop)[0])
    assert mentioned_values(shop, "Does acme sell in 2024?") == [("maker", "name", "Acme")]
    notes = period_notes("And the year before?", state_of(sql, shop.schema.names).filters)
    assert "day >= '2023-01-01'" in notes[0]


@pytest.mark.slow
def test_the_grammars_take_the_dialect(shop):
    guide = select_grammar(shop.schema.names, guide=True)
    for grammar in (guide, widened(guide, shop.dialect)):
        for sql in (
            "SELECT DISTINCT ON (name) name FROM maker WHERE name ILIKE 'a%' ORDER BY 1 FETCH FIRST 1 ROW ONLY",
            "SELECT EXTRACT(YEAR FROM day), units::numeric(5, 1) FROM \"Sale\" WHERE day > DATE '2024-01-01'",
            "SELECT string_agg(name, ', ' ORDER BY name), now() - INTERVAL '1 day' FROM maker",
        ):
            assert shop.compile_error(sql) is None and accepts(grammar, sql), sql
        assert not accepts(grammar, 'SELECT id FROM maker WHERE name = "Acme"')
        assert accepts(grammar, 'SELECT id FROM "sale"') == (shop.dialect.name == "DuckDB")
    assert widened(guide, shop.dialect) == select_grammar(shop.schema.names)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT name FROM "Sale"',
        'SELECT maker.name FROM "Sale"',
        'SELECT s.name FROM "Sale" s JOIN maker m ON m.id = s.maker_id',
        'SELECT id FROM "Sale" s JOIN maker m ON m.id = s.maker_id',
        "SELECT name, count(*) FROM maker GROUP BY country",
    ],
)
def test_a_query_is_mended_from_its_engines_complaint(shop, sql):
    first = restarts(sql, shop.compile_error(sql), shop.schema)[0]
    assert shop.compile_error(first.begun + first.rest) is None


def test_made_up_rows_hide_the_real_ones(shop):
    rows = {"maker": [(7, "it's", None)], "Sale": [(1, 7, "2020-02-02", True, b"\0\xff", 6)]}
    home = shop.schema.tables[0].namespace
    expected = {
        f"SELECT name, twice, note, day FROM {home}.maker JOIN large ON maker_id = maker.id;": [
            ("it's", 12, b"\0\xff", "2020-02-02")
        ],
        "WITH RECURSIVE n (x) AS (SELECT id FROM maker UNION ALL SELECT x + 1 FROM n WHERE x < 8) SELECT x FROM n": [
            (7,),
            (8,),
        ],
        "-- own\nWITH own AS (SELECT id FROM maker) SELECT * FROM own": [(7,)],
    }
    if shop.dialect.name == "PostgreSQL":
        expected["SELECT m.name, count(*) FROM maker m GROUP BY m.id"] = [("it's", 1)]
    assert {sql: Overlay(shop, rows).fetch(sql, 5, 9).rows for sql in expected} == expected
    assert Overlay(shop, {}).fetch("SELECT count(*) FROM large", 5, 9).rows == [(0,)]


@pytest.mark.slow
def test_a_counter_example_runs_on_its_own_engine(shop, make_on, tmp_path):
    gold = 'SELECT id FROM "Sale" WHERE EXTRACT(YEAR FROM day) = 2024 AND units > 4'
    lucky, before = gold.replace("> 4", "> 5"), shop.fingerprint()
    found = wb.counterexample(gold, lucky, shop)
    assert wb.judge(gold, lucky, shop).correct and found.tables["Sale"].rows[0][-1] == 5
    assert shop.fingerprint() == before
    with pytest.raises(wb.WorkbenchError, match=r"\.sql script"):
        found.save(tmp_path / "proof.sqlite")
    script = found.save(tmp_path / "proof.sql").read_text()
    (tmp_path / "test.duckdb").unlink(missing_ok=True)
    assert not wb.judge(gold, lucky, make_on(shop.dialect.name.lower(), script)).correct


@pytest.mark.slow
@pytest.mark.parametrize(
    "pair",
    [
        # SQLite would tell these apart, as its LIKE ignores case and it does not know the CHECK.
        ("SELECT id FROM maker WHERE name LIKE 'acme'", "SELECT id FROM maker WHERE name = 'acme'"),
        ('SELECT id FROM "Sale" WHERE units > 0', 'SELECT id FROM "Sale" WHERE units IS NOT NULL'),
    ],
)
def test_a_difference_between_dialects_is_no_proof(shop, pair):
    assert wb.counterexample(*pair, shop, timeout=3) is None


def test_a_conversation_keeps_to_the_dialect(shop):
    model = Scripted("SELECT name FROM maker WHERE country ILIKE 'peru' AND id::text <> '2'")
    talk = wb.Conversation(shop, model, threshold=0)
    turn = talk.say("Makers in Peru but for the second?")
    assert f"### {shop.dialect} SQL" in model.requests[0].prompt and list(turn.rows["name"]) == ["Coil"]
    assert list(talk.remove_filter(talk.state.filters[1]).rows["name"]) == ["Bolt", "Coil"]
