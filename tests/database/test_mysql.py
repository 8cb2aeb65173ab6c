"""MySQL's dialect and engine, tried on a real MariaDB."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import workbench as wb
from tests.fakes import Scripted
from tests.methods.test_grammar import accepts
from tests.servers import PASSWORD
from tests.widgets.acting import do
from workbench.database import ForeignKey
from workbench.database.overlay import Overlay
from workbench.database.values import mentioned_values
from workbench.errors import DatabaseBusy, DatabaseError, QueryTimeout, Stopped
from workbench.methods.grounded.backtracking import restarts
from workbench.methods.grounded.grammar import select_grammar
from workbench.sql.dialects import MYSQL
from workbench.sql.text import literal

SHOP = r"""
CREATE TABLE maker (id INT PRIMARY KEY, name VARCHAR(9) NOT NULL UNIQUE, country TEXT,
    code CHAR(2) COLLATE utf8mb4_bin);
CREATE TABLE "Order" (id INT UNSIGNED PRIMARY KEY AUTO_INCREMENT, maker_id INT, "key" ENUM('new', 'old'), day DATE,
    price DECIMAL(6, 2) CHECK (price > 0), twice DECIMAL(7, 2) AS (price * 2), paid BIT(1), note BLOB,
    FOREIGN KEY (maker_id) REFERENCES maker (id));
CREATE TABLE visit (n INT) ENGINE = MyISAM;
CREATE VIEW dear AS SELECT o.id, name, price FROM "Order" o JOIN maker ON maker.id = maker_id WHERE price > 5;
CREATE FUNCTION counted() RETURNS INT DETERMINISTIC BEGIN INSERT INTO visit VALUES (1); RETURN 1; END;
CREATE FUNCTION locking() RETURNS INT DETERMINISTIC RETURN get_lock(database(), 0);
INSERT INTO maker VALUES (1, 'Acme', 'Chile', 'ac'), (2, 'B\olt', 'Peru', 'BO'), (3, 'O''Coil', 'Peru', NULL);
INSERT INTO "Order" (maker_id, "key", day, price, paid, note)
VALUES (1, 'new', '2024-01-31', 2.50, 1, X'00ff'), (1, 'old', '2023-06-01', 10, 0, NULL), (2, 'new', NULL, 7, 1, '');
"""
DIGITS = "WITH RECURSIVE n (x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 900)"
MANY = f"{DIGITS} SELECT * FROM n a, n b, n c"
SLOW = f"{DIGITS} SELECT count(*) FROM n a, n b, n c, n d WHERE a.x + b.x > c.x * d.x"


@pytest.fixture(scope="module")
def shop(mariadb):
    """As the administrator, whom the server itself would refuse nothing."""
    return wb.Database(mariadb.address(mariadb.create(SHOP)))


@pytest.fixture(scope="module")
def reader(mariadb, shop):
    return wb.Database(mariadb.address(shop.name, "reader"))


def test_a_reader_sees_keys_checks_and_views(reader):
    orders = reader.schema.table("Order")
    assert set(reader.schema.names) == {"maker", "Order", "visit", "dear"}
    assert orders.primary_key == ("id",)
    assert orders.foreign_keys == (ForeignKey(("maker_id",), "maker", ("id",)),)
    assert reader.schema.table("maker").unique == (("name",),)
    assert "`price` > 0" in orders.definition
    assert "`maker`" in reader.schema.table("dear").query


def test_only_an_administrator_is_warned(shop, reader):
    assert "administrator" in shop.notes[0]
    assert reader.notes == []


def test_values_are_plain(reader):
    sql = "SELECT `key`, day, price, paid, note, CAST('25:00' AS TIME), 7 / 2, '%s ?' FROM `Order` WHERE id = 1;"
    assert reader.fetch(sql).rows == [("new", "2024-01-31", 2.5, 1, b"\0\xff", "25:00:00", 3.5, "%s ?")]
    assert reader.fetch("SELECT (SELECT paid FROM `Order` WHERE id = 1)").rows == [(1,)]


@pytest.mark.parametrize("value", ["it's", "ends in \\", "\\' OR 1 -- ", 'a\0b\n"c', "Zoë 🙂", b"\xff'"])
def test_a_literal_comes_back_as_it_was(reader, value):
    assert reader.fetch(f"SELECT {literal(value, MYSQL)}").rows == [(value,)]


@pytest.mark.parametrize(
    "sql",
    [
        *("DROP VIEW dear", "DELETE FROM visit", "INSERT INTO visit VALUES (1)", "CREATE TEMPORARY TABLE t (n INT)"),
        *("COMMIT", "SET GLOBAL max_connections = 20", "LOCK TABLES maker WRITE", "DO 1", "HANDLER maker OPEN"),
        *("SELECT 1; SELECT 2", "SELECT 1; COMMIT; DROP VIEW dear", "# nothing", "SELECT '\0'", "SELECT ?"),
        "WITH one AS (SELECT 1) DELETE FROM visit",
        "SET STATEMENT max_statement_time = 0 FOR SELECT 1",
        "LOAD DATA LOCAL INFILE '{file}' INTO TABLE visit",
        "SELECT 1 INTO OUTFILE '{file}'",
        "SELECT 1.0into/**/dumpfile'{file}'",
        "SELECT \\Ninto outfile '{file}'",
        "SELECT 'a\\'' INTO OUTFILE '{file}' -- '",
        "SELECT 1 --1 INTO OUTFILE '{file}'",
        "SELECT 1 /* /* */ INTO OUTFILE '{file}' -- */",
        "SELECT 1 # '\nINTO OUTFILE '{file}' # '",
        "SELECT 1 /*! INTO OUTFILE '{file}' */",
        "SELECT 1 /*M!100100 INTO OUTFILE '{file}' */",
        "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
        "SELECT 1 INTO @one",
        "SELECT load_file('{file}')",
        "SELECT `LOAD_FILE` /* */ ('{file}')",
        "SELECT get_lock('mine', 0)",
        "SELECT * FROM maker FOR UPDATE",
        "SELECT * FROM maker LOCK IN SHARE MODE",
    ],
)
def test_nothing_but_one_reading_query_gets_through(shop, sql):
    file = shop.fetch("SELECT concat(@@datadir, uuid())").rows[0][0]  # where the server can write
    sql = sql.replace("{file}", file)
    with pytest.raises(wb.QueryError):
        shop.run(sql)
    assert shop.compile_error(sql)
    assert not Path(file).exists()


def test_a_stored_function_cannot_write_even_where_there_is_no_rollback(shop):
    with pytest.raises(wb.QueryError, match="read-only"):
        shop.run("SELECT counted()")
    assert shop.fetch("SELECT count(*) FROM visit").rows == [(0,)]


def test_words_in_strings_names_and_comments_are_not_refused(shop):
    sql = "SELECT 'into outfile' AS `for update`, \"load_file(\\\"\" # it's ; into\n; -- /*! get_lock("
    assert shop.fetch(sql).rows == [("into outfile", 'load_file("')]


def test_a_query_leaves_nothing_for_the_next(shop, mariadb):
    assert shop.fetch("SELECT @rank := 1").rows == [(1,)]
    assert shop.fetch("SELECT @rank").rows == [(None,)]
    shop.run("SELECT locking()")
    assert mariadb.run("SELECT get_lock(database(), 5)", shop.name) == ((1,),)


def test_a_query_is_checked_without_being_run(shop):
    assert shop.compile_error(SLOW) is None
    assert "nope" in shop.compile_error("SELECT nope FROM maker")
    assert "write maker" in shop.compile_error("SELECT id FROM MAKER")


@pytest.mark.parametrize("sql", [SLOW, "SELECT sleep(9)"])
def test_a_slow_query_is_interrupted(reader, sql):
    with pytest.raises(QueryTimeout, match=r"0\.1 s"):
        reader.run(sql, timeout=0.1)
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        reader.fetch(sql, timeout=600, stop=stop)


def test_a_query_may_take_longer_than_connecting(mariadb, reader):
    db = wb.Database(mariadb.address(reader.name, "reader") + "?connect_timeout=1")
    assert db.fetch("SELECT sleep(1.1)").rows == [(0,)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (MANY, "more than 10 rows"),
        ("SELECT repeat('x', 11000000)", "larger than 10 MB"),
        ("SELECT repeat('x', 2000000000)", "cut the result short"),
        (f"{DIGITS.replace('900', '5000')} SELECT count(*) FROM n", "(?i)recursi"),
    ],
)
def test_a_result_is_never_cut_silently(reader, sql, words):
    with pytest.raises(wb.QueryError, match=words):
        reader.fetch(sql, max_rows=10)
    assert len(reader.run("SELECT * FROM maker")) == 3


def test_any_thread_may_use_it_and_it_can_be_opened_again(reader):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(reader.run("SELECT * FROM maker")), range(20))) == {3}
    again = pickle.loads(pickle.dumps(reader))
    assert (again.schema, again.fingerprint()) == (reader.schema, reader.fingerprint())


@pytest.mark.filterwarnings("error")
def test_a_lock_or_a_lost_connection_is_no_verdict(mariadb):
    db = wb.Database(mariadb.address(mariadb.create("CREATE TABLE t (n INT)"), "reader"))

    def hang_up():
        for (number,) in mariadb.run(f"SELECT id FROM information_schema.processlist WHERE db = '{db.name}'"):
            mariadb.run(f"KILL {number}")

    with mariadb.connect(db.name) as other, pytest.raises(DatabaseBusy):
        other.query("LOCK TABLES t WRITE")
        wb.judge("SELECT 1", "SELECT n FROM t", db, timeout=1.9)
    hang_up()
    assert db.fetch("SELECT n FROM t").rows == []
    later = threading.Timer(0.3, hang_up)
    later.start()
    with pytest.raises(DatabaseBusy):
        db.run(SLOW)
    later.join()


@pytest.mark.parametrize("scheme", ["mariadb", "mysql+pymysql", "jdbc:mysql", "DATABASE_URL=mysql"])
def test_an_address_opens_in_each_usual_form(mariadb, reader, scheme):
    given = mariadb.address(reader.name, "reader").replace("mysql", scheme, 1)
    assert wb.Database(given).source == f"mysql://reader@127.0.0.1:{mariadb.port}/{reader.name}"


@pytest.mark.parametrize(
    ("ending", "words"),
    [("", "names no database"), ("none", "none"), ("x?local_infile=1", "not an option"), ("x?ssl-mode=on", "one of")],
)
def test_a_bad_address_is_explained_without_its_password(mariadb, ending, words):
    with pytest.raises(DatabaseError, match=words) as raised:
        wb.Database(mariadb.address(ending))
    assert "s3cret" not in str(raised.value)


def test_a_password_can_come_from_where_the_client_keeps_it(reader, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(DatabaseError, match="MYSQL_PWD"):
        wb.Database(f"{reader.source}?connect_timeout=7")
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    assert wb.Database(f"{reader.source}?connect_timeout=8").name == reader.name
    monkeypatch.delenv("MYSQL_PWD")
    (tmp_path / ".my.cnf").write_text(f'[client]\npassword = "{PASSWORD}"\n')
    assert wb.Database(f"{reader.source}?connect_timeout=9").name == reader.name


@pytest.mark.slow
def test_nothing_stored_holds_the_password(mariadb, reader, tmp_path, private_home, command):
    address, questions = mariadb.address(reader.name, "reader"), tmp_path / "questions.csv"
    questions.write_text("question,query\nHow many makers?,SELECT count(*) FROM maker\n")
    run = wb.run_questions(wb.load_dataset(questions, db=address), method=lambda task, model: "SELECT 3")
    run.export(tmp_path / "run.json")
    wb.Conversation(reader).save(tmp_path / "talk.json")
    stored = [file.read_bytes() for folder in (tmp_path, private_home) for file in folder.rglob("*") if file.is_file()]
    assert run.results[0].verdicts["ex"]
    assert not any(b"s3cret" in each for each in (*stored, pickle.dumps(reader)))
    assert command("sql", "--db", address, "SELECT min(name) AS n FROM maker").stdout == "n\nAcme\n"


@pytest.mark.slow
def test_the_studio_opens_an_address_and_never_draws_its_password(mariadb, reader, books):
    studio = wb.Studio(books)
    shown = do(studio, "open", path=mariadb.address(reader.name, "reader"))
    assert f"{reader.name} (MySQL)" in shown
    assert "s3cret" not in str(studio.get_state())


def test_a_dump_is_refused_with_advice(tmp_path):
    (tmp_path / "shop.sql").write_text("-- MySQL dump 10.13\nCREATE TABLE `t` (`id` int NOT NULL) ENGINE=InnoDB;")
    with pytest.raises(DatabaseError, match="Restore MySQL's into a server, and open its address: mysql://"):
        wb.Database(tmp_path / "shop.sql")


@pytest.mark.parametrize("settings", [{}, {"schema_format": "create_table"}, {"method": "grounded"}])
def test_prompts_are_in_the_dialect(reader, settings):
    model = Scripted("SELECT name FROM maker WHERE country = 'Peru'")
    wb.ask("Which makers are in Peru?", reader, model=model, **settings)
    assert "MySQL" in model.requests[0].prompt
    assert "`Order`" in model.requests[0].prompt


def test_values_are_found_whatever_the_question_holds(reader):
    found = mentioned_values(reader, "Does acme, or B\\olt, sell more? \\")
    assert {mention.value for mention in found} == {"Acme", "B\\olt"}


@pytest.mark.slow
@pytest.mark.parametrize("guide", [True, False])
def test_the_grammars_take_the_dialect(reader, guide):
    grammar = select_grammar(reader.schema.names, guide)
    valid = [
        "SELECT group_concat(name ORDER BY name SEPARATOR '; ') FROM maker WHERE name REGEXP '^a' OR code <=> \"ac\"",
        "SELECT YEAR(day), CAST(price AS DECIMAL(5, 1)), IF(paid, 1, id DIV 2), `KEY` FROM `Order` LIMIT 1, 2",
        "SELECT TIMESTAMPDIFF(DAY, day, now()), day + INTERVAL 1 MONTH, EXTRACT(YEAR FROM day) FROM `Order`",
    ]
    assert [sql for sql in valid if reader.compile_error(sql) or not accepts(grammar, sql)] == []
    assert not accepts(grammar, "SELECT id FROM MAKER")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM `Order`",
        "SELECT maker.name FROM `Order`",
        "SELECT o.name FROM `Order` o JOIN maker m ON m.id = o.maker_id",
        "SELECT id FROM `Order` JOIN maker ON maker.id = maker_id",
    ],
)
def test_a_query_is_mended_from_the_servers_complaint(reader, sql):
    first = restarts(sql, reader.compile_error(sql), reader.schema)[0]
    assert reader.compile_error(first.begun + first.rest) is None


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT * FROM dear", [(1, "it's \\", 6.01)]),
        ("SELECT twice, day + INTERVAL 1 DAY, paid, note FROM `Order`", [(12.02, "2020-02-03", 1, b"\0\xff")]),
        ("SELECT id FROM maker WHERE country = 'CHILE' # it's the same", [(7,)]),
        ("SELECT id FROM maker WHERE code = 'AB'", []),
        ("SELECT {db}.maker.id FROM {db}.maker WHERE name <> 'it\\'s' ORDER BY 1", [(7,), (8,)]),
        ("WITH own AS (SELECT id FROM maker) SELECT id, id FROM own ORDER BY 1 DESC", [(8, 8), (7, 7)]),
        ("SELECT name, count(*) FROM maker WHERE id = 8 GROUP BY id", [("123456789", 1)]),
        ("SELECT count(*) FROM visit", [(0,)]),
        ("WITH RECURSIVE n AS (SELECT id FROM maker UNION SELECT 9 FROM n) SELECT count(*) FROM n", [(3,)]),
    ],
)
def test_made_up_rows_have_their_columns_types_and_collations(reader, sql, rows):
    content = {
        "maker": [(7, "it's \\", "Chile", "ab"), (8, "1234567890", None, None)],
        "Order": [(1, 7, "new", "2020-02-02", 6.005, 1, b"\0\xff")],
    }
    assert Overlay(reader, content).fetch(sql.format(db=reader.name), 5, 9).rows == rows


def test_a_counter_examples_script_runs_on_the_server(reader, mariadb, tmp_path):
    gold, lucky = (f"SELECT id FROM `Order` WHERE `key` = 'new' AND price > {least}" for least in (4, 5))
    script = wb.counterexample(gold, lucky, reader).save(tmp_path / "proof.sql").read_text()
    proof = wb.Database(mariadb.address(mariadb.create(f"SET sql_mode = DEFAULT;\n{script}")))
    assert wb.judge(gold, lucky, reader).correct
    assert not wb.judge(gold, lucky, proof).correct


@pytest.mark.slow
def test_rows_that_the_server_would_refuse_are_no_proof(reader):
    gold = "SELECT id FROM `Order` WHERE `key` <> 'new' AND price > 0 AND id >= 0"
    same = "SELECT id FROM `Order` WHERE `key` = 'OLD' AND price IS NOT NULL"
    assert wb.counterexample(gold, same, reader, timeout=3) is None
