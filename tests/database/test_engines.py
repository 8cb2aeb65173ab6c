"""What holds on DuckDB and PostgreSQL, each tried on the real thing."""

import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import workbench as wb
from workbench.database import ForeignKey
from workbench.errors import DatabaseBusy, QueryTimeout, Stopped

SHOP = """
CREATE TABLE maker (id INT PRIMARY KEY, name TEXT NOT NULL UNIQUE, founded DATE);
CREATE TABLE "Order" (id INT PRIMARY KEY, maker_id INT REFERENCES maker, "user" TEXT,
    price DECIMAL(6, 2) CHECK (price > 0));
CREATE VIEW dear AS SELECT * FROM "Order" WHERE price > 5;
CREATE SEQUENCE counter;
INSERT INTO maker VALUES (1, 'Acme', '1990-01-31'), (2, 'Bolt', NULL);
INSERT INTO "Order" VALUES (1, 1, 'ana', 2.50), (2, 1, 'bo', 10);
"""
SLOW = "SELECT count(*) FROM generate_series(1, 99999) a(x), generate_series(1, 99999) b(y) WHERE x % 7 + y % 5 = x % y"


@pytest.fixture(params=["duckdb", "postgresql"])
def shop(request, make_on):
    return make_on(request.param, SHOP)


def test_the_schema_has_keys_and_views(shop):
    orders = shop.schema.table("Order")
    assert set(shop.schema.names) == {"maker", "Order", "dear"}  # older DuckDBs forget the order of creation
    assert (orders.primary_key, orders.foreign_keys) == (("id",), (ForeignKey(("maker_id",), "maker", ("id",)),))
    assert shop.schema.table("maker").unique == (("name",),)
    assert shop.schema.table("dear").is_view and len(orders.checks) == 1
    assert shop.showing(["maker"]).schema.dialect == shop.dialect


def test_values_are_plain(shop):
    sql = "SELECT name, founded, price, price > 5, 9 % 7, '%s ?' FROM \"Order\", maker m WHERE m.id = 1;"
    assert shop.fetch(sql).rows == [
        ("Acme", "1990-01-31", 2.5, False, 2, "%s ?"),
        ("Acme", "1990-01-31", 10.0, True, 2, "%s ?"),
    ]
    assert shop.fetch("SELECT name, name FROM maker WHERE false -- none").columns == ("name", "name")
    odd = "SELECT ARRAY[1, 2], CAST('NaN' AS FLOAT), CAST('a' AS BYTEA), INTERVAL '1 day', CAST('{}' AS JSON)"
    assert wb.judge(odd, f"{odd} LIMIT 1", shop).correct


def test_nothing_but_one_reading_query_gets_through(shop, tmp_path):
    mine, new = tmp_path / "mine.csv", tmp_path / "new.csv"
    mine.write_text("a\n1\n")
    refused = [
        *("DROP VIEW dear", "DELETE FROM maker RETURNING *", "CREATE TEMP TABLE t AS SELECT 1", "COMMIT", "-- nothing"),
        *("SELECT 1; SELECT 2", "SELECT 1; COMMIT; DROP VIEW dear", "SELECT nextval('counter')", "SELECT '\0'"),
        *("SELECT '\ud800'", "SELECT * INTO t FROM maker", "SELECT * FROM maker FOR UPDATE", "SET search_path = ''"),
        'WITH gone AS (DELETE FROM "Order" RETURNING *) SELECT * FROM gone',
        'EXPLAIN ANALYZE DELETE FROM "Order"',
        f"COPY maker TO '{new}'",
        f"COPY maker FROM '{mine}'",
        f"WITH copied AS (COPY maker TO '{shop.path or new}') SELECT 1",
        f"SELECT * FROM read_csv('{mine}')",
        f"SELECT * FROM '{mine}'",
        f"ATTACH '{new}' AS other",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM enable_logging()",
        "LOAD parquet",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT pg_catalog.\"pg_read_file\" /* ' */ ('PG_VERSION') -- '",
        "SELECT * FROM pg_ls_dir('.')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT set_config('role', 'none', true)",
        "SELECT pg_advisory_lock(1)",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
    ]
    before = shop.fingerprint()
    for sql in refused:
        with pytest.raises(wb.QueryError):
            shop.run(sql)
        assert shop.compile_error(sql) or "nextval" in sql, sql
    assert shop.fingerprint() == before and not new.exists()
    assert shop.fetch("SELECT 'pg_read_file', count(*) FROM dear WHERE random() < 2").rows == [("pg_read_file", 1)]


def test_a_query_is_checked_without_being_run(shop):
    assert shop.compile_error(SLOW) is None
    assert "nope" in shop.compile_error("SELECT nope FROM maker")
    assert "GROUP BY" in shop.compile_error("SELECT name, count(*) FROM maker")


def test_the_limits_hold(shop):
    with pytest.raises(QueryTimeout, match=r"0\.1 s"):
        shop.run(SLOW, timeout=0.1)
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        shop.fetch(SLOW, stop=stop)
    with pytest.raises(wb.QueryError, match="more than 10 rows"):
        shop.fetch("SELECT * FROM generate_series(1, 99999) a, generate_series(1, 99999) b", max_rows=10)
    with pytest.raises(wb.QueryError, match="larger than 10 MB"):
        shop.run("SELECT repeat('x', 11000000)")
    assert len(shop.run("SELECT * FROM maker")) == 2


def test_any_thread_may_use_it_and_it_can_be_opened_again(shop):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(shop.run("SELECT * FROM maker")), range(20))) == {2}
    again = pickle.loads(pickle.dumps(shop))
    assert (again.schema, again.fingerprint()) == (shop.schema, shop.fingerprint())


def test_a_duckdb_file_is_free_between_queries_and_a_change_is_noticed(make_on):
    db = make_on("duckdb", f"{SHOP} CREATE SCHEMA marts; CREATE TABLE marts.daily AS SELECT 7 AS n")
    before = db.fingerprint()
    assert db.refreshed() is db and db.fetch("SELECT n FROM daily").rows == [(7,)]
    with duckdb.connect(db.path) as writer:
        writer.execute("CREATE TABLE extra (n INT)")
        with pytest.raises(DatabaseBusy, match="another connection"):
            db.run("SELECT 1")
    assert "extra" in db.refreshed().schema.names and db.fingerprint() != before
    assert wb.Database(db.path.rename(db.path.with_suffix(".db"))).dialect.name == "DuckDB"


def test_a_servers_fingerprint_follows_its_own_rows(postgres):
    name = postgres.create(SHOP)
    db = wb.Database(postgres.address(name, "reader"))
    before = db.fingerprint()
    postgres.create("CREATE TABLE elsewhere AS SELECT 1")
    assert db.fingerprint() == before
    with postgres.connect(name) as writer:
        writer.execute("UPDATE maker SET founded = '2000-01-01' WHERE id = 2; CREATE TABLE extra (n INT)")
    assert db.fingerprint() != before and "extra" in db.refreshed().schema.names


def test_a_lock_or_a_lost_connection_is_no_verdict(postgres):
    name = postgres.create(SHOP)
    db = wb.Database(postgres.address(name, "reader"))
    hang_up = (
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE (usename, datname) = ('reader', '{name}')"
    )
    with postgres.connect(name) as other:
        with other.transaction(), pytest.raises(DatabaseBusy):
            other.execute("LOCK TABLE maker")
            wb.judge("SELECT 1", "SELECT id FROM maker", db, timeout=1)
        other.execute(hang_up)
        assert len(db.run("SELECT * FROM maker")) == 2
        later = threading.Timer(0.3, other.execute, [hang_up])
        later.start()
        with pytest.raises(DatabaseBusy):
            db.run("SELECT pg_sleep(9)")
        later.join()


def test_a_superuser_is_warned_and_queries_without_its_powers(postgres):
    name = postgres.create(
        f"{SHOP} CREATE VIEW leak AS SELECT pg_read_file('PG_VERSION'); CREATE SCHEMA hr CREATE TABLE t ()"
    )
    db = wb.Database(postgres.address(name))
    assert "superuser" in db.notes[0] and "search_path%3Dhr" in db.notes[1]
    with pytest.raises(wb.QueryError, match="permission denied"):
        db.run("SELECT * FROM leak")
    reader = wb.Database(postgres.address(name, "reader") + "?options=-csearch_path%3Dhr,public")
    assert reader.notes == [] and "t" in reader.schema.names


@pytest.mark.parametrize("user", ["postgres", "reader"])
@pytest.mark.parametrize("options", ["", "?connect_timeout=9"])
def test_the_advice_on_other_schemas_leads_to_their_tables(postgres, user, options):
    name = postgres.create(
        'CREATE TABLE a (); CREATE SCHEMA "Sales" CREATE TABLE b (); CREATE SCHEMA "Q1, ""é"" & \\" CREATE TABLE c ()'
    )
    address = postgres.address(name, user) + options
    db = wb.Database(address + wb.Database(address).notes[-1].rpartition(" ")[2])
    assert list(db.schema.names) == ["a", "b", "c"]
    assert db.fetch("SELECT count(*) FROM a, b, c").rows == [(0,)]


def test_nothing_outlives_a_transaction_behind_a_pooler(postgres, pgbouncer):
    name = postgres.create(f"{SHOP} CREATE SCHEMA hr CREATE TABLE staff ()")
    state = "SELECT current_user, name, setting FROM pg_settings WHERE name <> 'application_name'"
    with pgbouncer.connect(name) as other:
        before = other.execute(state).fetchall()
        db = wb.Database(pgbouncer.address(name) + "?options=-csearch_path%3Dhr,public")
        db.fingerprint()
        assert db.fetch("SELECT count(*) FROM staff").rows == [(0,)]
        with pytest.raises(QueryTimeout):
            db.run(SLOW, timeout=0.1)
        with pytest.raises(wb.QueryError, match="more than 10 rows"):
            db.fetch("SELECT * FROM generate_series(1, 99999)", max_rows=10)
        with pytest.raises(wb.QueryError, match="read-only"):
            db.run("SELECT * FROM maker FOR UPDATE")
        assert other.execute("INSERT INTO maker VALUES (3, 'Cog', NULL)").rowcount == 1
        assert other.execute(state).fetchall() == before


def test_values_stored_out_of_line_count_toward_the_limit_on_hashing(postgres, monkeypatch):
    monkeypatch.setattr("workbench.database.engines.server.MAX_HASHED_BYTES", 200_000)
    name = postgres.create(
        "CREATE TABLE t (body TEXT); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;"
        "INSERT INTO t VALUES (repeat('x', 500000))"
    )
    db = wb.Database(postgres.address(name, "reader"))
    before = db.fingerprint()
    postgres.create("CREATE TABLE elsewhere AS SELECT 1")
    assert db.fingerprint() != before  # one that is not hashed follows every write on the server


@pytest.mark.slow
def test_nothing_stored_holds_the_password(postgres, tmp_path, private_home, command):
    address = postgres.address(postgres.create(SHOP), "reader")
    db = wb.Database(address)
    questions = tmp_path / "questions.csv"
    questions.write_text("question,query\nHow many makers?,SELECT count(*) FROM maker\n")
    data = wb.load_dataset(questions, db=address)
    run = wb.run_questions(data, method=lambda task, model: "SELECT count(id) FROM maker")
    run.export(tmp_path / "run.json")
    wb.Conversation(db).save(tmp_path / "talk.json")
    assert run.results[0].verdicts["ex"] and run.dataset().database(data.db_ids[0]).source == db.source
    assert wb.Conversation.open(tmp_path / "talk.json").db.source == db.source
    stored = [file.read_bytes() for folder in (tmp_path, private_home) for file in folder.rglob("*") if file.is_file()]
    assert not any(b"s3cret" in each for each in (*stored, pickle.dumps(db), json.dumps(db.source).encode()))
    assert command("sql", "--db", address, "SELECT min(name) AS n FROM maker").stdout == "n\nAcme\n"
    assert "PGPASSWORD" in command("schema", "--db", db.source).stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of memory")
@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("sqlite", "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT zeroblob(9900000) FROM n"),
        ("sqlite", "SELECT " + ", ".join(["printf('%.*c', 3, 'x') || zeroblob(9000000)"] * 200)),
        ("sqlite", f"WITH RECURSIVE n(x) AS (SELECT 999 UNION ALL SELECT x + 1 FROM n) SELECT {'x, ' * 59}x FROM n"),
        ("duckdb", "SELECT repeat('x', 9000000) || i FROM range(5000) t(i)"),
        ("postgresql", "SELECT repeat('x', 9000000) || i FROM generate_series(1, 5000) t(i)"),
    ],
    ids=["large values", "one wide row", "many numbers", "duckdb", "postgresql"],
)
def test_a_huge_result_is_refused_before_it_fills_the_memory(make_on, engine, sql):
    db = make_on(engine, "CREATE TABLE t (n INT)")
    program = (
        "import sys, workbench as wb\n"
        "try: wb.Database(sys.argv[1]).fetch(sys.argv[2], 120)\n"
        "except wb.QueryError as error: print(error, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    source = db.source.replace("@", ":s3cret@p/ss@") if db.path is None else db.source
    told = subprocess.run([sys.executable, "-c", program, source, sql], capture_output=True, text=True).stdout
    print(told)
    assert " MB" in told and int(told.split()[-1]) * 1024 < 1.2e9


def test_duckdb_settles_a_tie_the_same_way_each_time(tmp_path):
    with duckdb.connect(tmp_path / "ties.duckdb") as connection:
        connection.execute("CREATE TABLE customer AS SELECT i, 'c' || (i % 24) AS country FROM range(48) AS n(i)")
    db = wb.Database(tmp_path / "ties.duckdb")
    query = "SELECT country FROM customer GROUP BY country ORDER BY count(*) DESC LIMIT 1"
    assert len({db.fetch(query).rows[0] for _ in range(150)}) == 1
