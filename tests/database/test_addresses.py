"""However an address is pasted, and wherever it is given, its password is not shown."""

import sys
import traceback

import pytest

import workbench as wb
from workbench.cli import main
from workbench.database import is_address, shown

ADDRESS = "postgresql://ana:s3cret@127.0.0.1:{port}/nothing"
PASTED = [
    ADDRESS,
    "postgres://ana:a@s3cret/b?c#d@127.0.0.1:{port}/nothing",
    "postgresql+psycopg2://ana:%zzs3cret@127.0.0.1:{port}/nothing",
    "postgresql://ana:12/s3cret?x@127.0.0.1:{port}/nothing",
    "postgresql://127.0.0.1:{port}/nothing?user=ana&password=x@s3cret&nonsense",
    "postgresql://127.0.0.1:{port}/nothing?user=ana&password=x&s3cret",
    "postgresql://127.0.0.1:{port}/nothing?pwd=s3cret",
    "postgresql://127.0.0.1:{port}/nothing?user=ana password=s3cret",
    "postgresql://127.0.0.1:{port}/nothing;password=s3cret",
    "postgresql://ana:s3cret/nothing",
    "postgresql//ana:s3cret@127.0.0.1:{port}/nothing",
    f"psql '{ADDRESS}'",
    f'psql "{ADDRESS}" -c "SELECT 1"',
    f"DATABASE_URL={ADDRESS}",
    f"DATABASE_URL={ADDRESS}\nOTHER={ADDRESS}",
    f'export DATABASE_URL="{ADDRESS}"',
    f"<{ADDRESS}>",
    f"create_engine('{ADDRESS}')",
    "PGPASSWORD=s3cret psql -h 127.0.0.1",
    "host=127.0.0.1 port={port} password=s3cret",
    "Server=127.0.0.1;User Id=ana;Pwd=s3cret;",
    '{{"host": "127.0.0.1", "password": "s3cret"}}',
    "ana:s3cret@127.0.0.1:{port}/nothing",
    "127.0.0.1:{port}:nothing:ana:s3cret",
    "mysql://ana:s3cret@127.0.0.1:{port}/nothing?connect_timeout=1",
    "mariadb://127.0.0.1:{port}/nothing?user=ana&ssl-key-password=s3cret",
    "mssql://ana:s3cret@127.0.0.1:{port}/nothing",
    "mysql -u ana -ps3cret shop",
    "jdbc:oracle:thin:ana/s3cret@127.0.0.1:{port}:nothing",
    "md:shop?motherduck_token=s3cret",
]


def told(function, *arguments):
    with pytest.raises(wb.WorkbenchError) as raised:
        function(*arguments)
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("pasted", PASTED)
def test_no_error_shows_a_password(postgres, pasted):
    text = pasted.format(port=postgres.port)
    assert "s3cret" not in told(wb.Database, text)
    assert "s3cret" not in shown(text)


@pytest.mark.parametrize("form", ["psql '{}'", "DATABASE_URL={}", 'export DATABASE_URL="{}"', "'{}'\n", "url: {}"])
def test_an_address_opens_as_it_was_copied(postgres, form):
    db = wb.Database(form.format(postgres.address("postgres", "reader")))
    assert db.source == f"postgresql://reader@127.0.0.1:{postgres.port}/postgres"


@pytest.mark.parametrize(
    "address",
    [
        "postgresql:///shop?host=/var/run/postgresql",
        "postgresql://ana@[::1]:5432,other.example:5433/shop?sslkey=C:/keys/ana.key&passfile=/home/ana/.pgpass",
        "postgresql://ana%40corp@%2Ftmp/shop?options=-csearch_path%3Dhr,public",
    ],
)
def test_an_address_without_a_password_is_kept_as_it_is(address):
    assert shown(address) == address


@pytest.mark.parametrize("path", [r"C:\Users\ana@corp\shop.db", "date_key=2024/a.parquet", "Sales -Public.xlsx"])
def test_a_path_is_no_address(path):
    assert not is_address(path)


def test_a_file_that_exists_is_opened_whatever_its_name(make_database):
    assert make_database("CREATE TABLE t (n)", "10:30 ana@corp.sqlite").schema.names == {"t": ["n"]}


@pytest.mark.parametrize(
    "function",
    [wb.load_dataset, wb.Lesson, lambda text: wb.score("teaching", text), lambda text: wb.Lesson(1).grade(text)],
)
def test_an_address_given_for_a_file_is_not_repeated(function):
    assert "s3cret" not in told(function, ADDRESS.format(port=1))


@pytest.mark.parametrize(
    "words", [["{}"], ["sql", "--db", "shop.db", "SELECT 1", "{}"], ["score", "--dataset=teaching", "--pred={}"]]
)
def test_a_command_does_not_quote_an_address_back(monkeypatch, words):
    monkeypatch.setattr(sys, "argv", ["workbench", *(word.format(ADDRESS.format(port=1)) for word in words)])
    with pytest.raises(SystemExit) as raised:
        main()
    assert "postgresql://ana@127.0.0.1:1/nothing" in raised.value.code


def test_an_example_does_not_keep_the_password_of_its_row(postgres, tmp_path):
    (tmp_path / "questions.csv").write_text(f"question,query,DB\nOne?,SELECT 1,{postgres.address('postgres')}\n")
    assert "s3cret" not in str(wb.load_dataset(tmp_path / "questions.csv")[0].fields)
