import csv
import datetime
import io
import pickle

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb

CLEAN = "code,name,price,sold,day\n007,Café,1234.5,3,2024-01-31\n010,NA,0.25,,2024-02-01\n"
ROWS = [("007", "Café", 1234.5, 3, "2024-01-31"), ("010", "NA", 0.25, None, "2024-02-01")]
SAVED = {
    "clean": CLEAN,
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "German": "code;name;price;sold;day\n007;Café;1.234,50;3;31.01.2024\n010;NA;0,25;;01.02.2024\n",
    "French": "code;name;price;sold;day\n007;Café;1\u202f234,50 €;3;31/01/2024\n010;NA;0,25 €;-;01/02/2024\n",
    "American": 'code,name,price,sold,day\n007,Café,"$1,234.50",3,1/31/24\n010,NA,$0.25,N/A,2/1/24\n',
    "month names": CLEAN.replace("2024-01-31", "31-Jan-2024").replace("2024-02-01", '"Feb 1, 2024"'),
    "an announced delimiter": "sep=|\n" + CLEAN.replace(",", "|"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "a title": "Sales, first quarter\nExported:,2024-03-01\n\n" + CLEAN,
    "a padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "a footnote": CLEAN + "\nSource: the till\n",
    "a total": CLEAN + "Total,,1234.75,3,\n",
    "a repeated header": CLEAN.replace("010", "code,name,price,sold,day\n010"),
    "a row of units": CLEAN.replace("day\n", "day\n,,$,(pieces),\n"),
    "a fence": f"```csv\n{CLEAN}```\n",
    "spaces": CLEAN.replace(",", " , "),
    "a closing delimiter": CLEAN.replace("\n", ",\n"),
    "an empty first column": "," + CLEAN.replace("\n0", "\n,0"),
    "codes kept by a formula": CLEAN.replace("007", '"=""007"""'),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
}


@pytest.fixture
def opened(tmp_path):
    def open_(text, name="sales.csv", codec="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(codec))
        return wb.Database(tmp_path / name, **options)

    return open_


def values(db):
    return [row[0] for row in db.fetch("SELECT * FROM sales").rows]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(opened, name):
    db = opened(SAVED[name])
    result = db.fetch("SELECT * FROM sales")
    assert (result.columns, result.rows) == (("code", "name", "price", "sold", "day"), ROWS)
    assert list(db.columns()["type"]) == ["TEXT", "TEXT", "REAL", "INTEGER", "TEXT"]


def test_rows_that_are_left_out_are_told(opened):
    assert opened("Sales\n" + CLEAN + "Total,,1234.75,3,\n").notes == [
        "sales: Row 1 was read as a title.",
        "sales: Row 5 was read as the sum of the others.",
    ]
    assert len(values(opened("brand,sold\nShell,3\nBP,4\nTotal,5\n"))) == 3


@pytest.mark.parametrize(
    ("text", "option", "settled"),
    [
        ("day,n\n01/02/2024,1\n", "dayfirst", {True: "2024-02-01", False: "2024-01-02"}),
        ("n;m\n1.234;1\n", "decimal", {".": 1.234, ",": 1234}),
        ('n,m\n"1,234",1\n', "decimal", {".": 1234, ",": 1.234}),
        ("1,2\n3,4\n", "header_row", {0: 1, 1: 3}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(opened, text, option, settled):
    with pytest.raises(wb.WorkbenchError, match=option):
        opened(text)
    assert {way: values(opened(text, **{option: way}))[0] for way in settled} == settled


@pytest.mark.parametrize("codec", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for(opened, codec):
    with pytest.raises(wb.WorkbenchError, match=r"not UTF-8 text.*encoding"):
        opened(CLEAN, codec=codec)
    assert opened(CLEAN, codec=codec, encoding=codec).fetch("SELECT * FROM sales").rows == ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["+4915112345678", "+15551234567"], ["+4915112345678", "+15551234567"]),
        (["12E3", "4"], ["12E3", "4"]),
        (["1.5e3", "-2"], [1500.0, -2.0]),
        (["12%", "7.5%"], [0.12, 0.075]),
        (["(5)", "−6"], [-5, -6]),
        (["4.5-", "１２"], [-4.5, 12.0]),
        (["New\u00a0York", "Oslo"], ["New York", "Oslo"]),
        (["$5", "€5"], ["$5", "€5"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["10.0.0.1", "192.168.100.200"], ["10.0.0.1", "192.168.100.200"]),
        (["TRUE", "false"], [1, 0]),
        (["2024-01-05T14:30:00", "2024-01-06"], ["2024-01-05 14:30:00", "2024-01-06 00:00:00"]),
        (["2024-02-30", "2024-01-06"], ["2024-02-30", "2024-01-06"]),
        (["1,5", "2,25"], [1.5, 2.25]),
        (["x" * 200_000, "y"], ["x" * 200_000, "y"]),
    ],
    ids=lambda cells: str(cells[0])[:20],
)
def test_what_a_column_is_read_as(opened, cells, expected):
    assert values(opened("\n".join(["value", *cells]))) == expected


def test_a_word_among_numbers_is_named(opened):
    assert opened("n,m\n1,1\n2,1\nabout 4,1\n3,1\n").columns()["read as"][0] == "text, since it holds 'about 4'"


def test_headers_keep_their_spelling_and_repeats_are_numbered(opened):
    db = opened(' Unit  price ,Größe,total,Total,total_2,,"a""b"\n1,2,3,4,5,6,7\n')
    assert db.schema.names == {"sales": ["Unit price", "Größe", "total", "Total_3", "total_2", "column_6", 'a"b']}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 .* more cells"), ('a,b\n1,2\n3,"x\n', "quote is never closed")],
)
def test_a_broken_file_is_refused_with_the_cause(opened, text, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        opened(text)


def test_a_workbook_gives_a_table_for_each_sheet(tmp_path):
    header = ["code", "name", "price", "sold", "day"]
    rows = [
        ["007", "Café", 1234.5, 3, datetime.date(2024, 1, 31)],
        ["010", "NA", 0.25, None, datetime.date(2024, 2, 1)],
    ]
    path = workbook(
        tmp_path / "shop.xlsx", sales=[["Sales"], [], header, *rows], blank=[], staff=[["n"], [0.1 + 0.2], [1.234]]
    )
    db = wb.Database(path)
    assert list(db.schema.names) == ["sales", "staff"]
    assert db.fetch("SELECT * FROM sales").rows == ROWS
    assert db.fetch("SELECT * FROM staff").rows == [(0.3,), (1.234,)]
    (tmp_path / "fake.xlsx").write_text("not a workbook")
    with pytest.raises(wb.WorkbenchError, match="not an XLSX workbook"):
        wb.Database(tmp_path / "fake.xlsx")


def test_a_folder_is_one_database_that_follows_its_files_and_never_changes_them(tmp_path):
    (tmp_path / "sales.csv").write_text(CLEAN)
    (tmp_path / "~$names.xlsx").write_text("a lock")
    workbook(tmp_path / "names.xlsx", Sheet1=[["code", "maker"], ["007", "Bond"]])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    db = pickle.loads(pickle.dumps(wb.Database(tmp_path)))
    assert db.fetch("SELECT maker, price FROM sales JOIN names USING (code)").rows == [("Bond", 1234.5)]
    with pytest.raises(wb.QueryError, match="read-only"):
        db.run("DELETE FROM sales")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "sales.csv").write_text(CLEAN.replace("007", "008"))
    assert values(wb.Database(tmp_path)) == ["008", "010"]


WORDS = st.text('abcé ,;\t"\n|', max_size=8).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(WORDS, st.integers(-(10**9), 10**9), st.integers(0, 10**6)), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    text, mark = io.StringIO(), "," if delimiter == ";" else "."
    written = [(word, number, f"{cents / 100:.2f}".replace(".", mark)) for word, number, cents in rows]
    csv.writer(text, delimiter=delimiter).writerows([("word", "number", "price"), *written])
    path = tmp_path_factory.mktemp("written") / "sales.csv"
    path.write_text(text.getvalue(), newline="")
    assert wb.Database(path).fetch("SELECT * FROM sales").rows == [(word, n, cents / 100) for word, n, cents in rows]


def test_the_commands_take_the_options(tmp_path, command):
    (tmp_path / "days.csv").write_text("day;n\n01/02/2024;1,5\n")
    refused = command("sql", "--db", tmp_path / "days.csv", "SELECT * FROM days")
    assert refused.returncode and "--dayfirst" in refused.stderr and refused.stderr.count("\n") == 1
    assert (
        command("sql", "--db", tmp_path / "days.csv", "--dayfirst", "SELECT * FROM days").stdout
        == "day,n\n2024-02-01,1.5\n"
    )
    assert "dates" in command("schema", "--db", tmp_path / "days.csv", "--no-dayfirst").stdout
