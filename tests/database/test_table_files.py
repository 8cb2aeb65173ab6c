import csv
import datetime
import io
import json
import pickle
import re
import shutil
import subprocess

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.database import KEYWORDS, UnclearFile, table_records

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
    "currency codes": CLEAN.replace("1234.5", '"USD 1,234.50"').replace("0.25", "USD 0.25"),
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


def test_the_shared_cases(shared, opened):
    for case in json.loads((shared / "cases" / "table-files.json").read_text())["cases"]:
        try:
            rows = opened(case["text"], case["file"], **case["options"]).fetch(case["query"]).rows
        except UnclearFile as error:
            assert case["ambiguous"] and error.option in KEYWORDS and re.search(r"row \d", str(error)), case["name"]
            settled = [opened(case["text"], case["file"], **way).fetch(case["query"]) for way in error.choices.values()]
            assert len({repr(each.rows) for each in settled}) == 2, case["name"]
        else:
            assert list(map(list, rows)) == case["rows"], case["name"]


def test_rows_that_are_left_out_and_columns_that_stay_text_are_told(opened):
    assert opened("Sales\n" + CLEAN + "Total,,1234.75,3,\n", skip_rows=[5]).notes == [
        "sales: Row 1 is left out (above the header): Sales",
        "sales: Row 5 is left out (named in skip_rows): Total | 1234.75 | 3",
        "sales: The column code stays text, since it holds '007' in row 3.",
    ]
    assert opened("n,m\n1,1\n2,1\nabout 4,1\n3,1\n").notes == [
        "sales: The column n stays text, since it holds 'about 4' in row 4."
    ]


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        (CLEAN + "Total,,1234.75,3,\n", [4]),
        ("item,cost\na,100\nb,35\n合計,135\n", [4]),
        ("item,cost\na,10\nb,20\nTotal,30\n", [4]),
        ("item,cost\na,10\nb,20\n,30\n", [4]),
        ("item,cost\nAlle,165\na,100\nb,35\nc,30\n", [2]),
        ("item,cost,share\na,10.5,50%\nb,3.25,15%\nc,7.1,34%\nRazem,20.85,100%\n", [5]),
        ("item,cost\na,5\nb,7\nNorte,12\nc,1\nd,3\nSur,4\nSuma,16\n", [4, 7, 8]),
        ("id,item,cost\n1,a,10\n2,b,35\n3,c,15\nYhteensä,,60\nKeskiarvo,,20\n", [5, 6]),
        ("item,city,cost\na,Graz,10\nb,Linz,35\nTotal,,999\n", [4]),
        ("item,cost\na,10\nb,35\n(2 rows)\n", [4]),
        ("item,cost\na,10\nb,35\n\nCy,\n", [5]),
        ("item,mass,length\n,kg,m\na,1,2\nb,5,9\n", [2]),
    ],
    ids=repr,
)
def test_a_row_that_may_be_no_data_is_asked_about(opened, text, doubted):
    with pytest.raises(UnclearFile, match=f"row {doubted[0]} .*skip_rows") as raised:
        opened(text)
    left_out, kept = (len(values(opened(text, **way))) for way in raised.value.choices.values())
    assert (left_out, kept) == (kept - len(doubted), len(text.split("\n")) - text.count("\n\n") - 2)
    assert raised.value.values.popitem()[1] == [] and raised.value.values.popitem()[1] == doubted


@pytest.mark.parametrize(
    "text",
    [
        "brand,sold\nShell,3\nBP,4\nTotal,5\n",
        "id,name,n\n1,a,10\n2,b,20\n3,c,30\n",
        "id,name,note\n1,a,x\n2,b,y\n3,c,\n4,d,z\n",
        "name,1star,2stars\nAnn,5,6\nBob,7,9\n",
        "name,9:00,10:00\nAnn,5,6\nBob,7,9\n",
        "name,n\na,30\nb,20\nc,10\n",
        "name,n\na,1\nb,2\nc,3\nd,9\ne,4\n",
        "name,score\nAnn,31\nBob,45\nCy,\n",
        "name,score\nAnn,absent\nBob,45\nCy,12\nDi,7\n",
        "country,2020,2021\nChile,5,6\nPeru,7,9\n",
        ",0,1\n0,5,6\n1,7,9\n",
        "a,b,,d\nw,x,y,z\nv,x,y,z\n",
        "#,Name:,City:\n1,Ann,Graz\n2,Bob,Linz\n",
        "name,city\n\nAnn,Graz\n\nBob,Linz\n",
    ],
    ids=repr,
)
def test_an_ordinary_file_keeps_every_row(opened, text):
    assert len(values(opened(text))) == len(text.split()) - 1


def test_each_table_of_a_folder_is_settled_by_itself(tmp_path, command):
    (tmp_path / "a.csv").write_text("item,cost\nx,100\ny,35\nSumme,135\n")
    (tmp_path / "b.csv").write_text("item,cost\nx,1\ny,7\nz,2\n")
    with pytest.raises(UnclearFile, match=re.escape("skip_rows={'a': [4]}")):
        wb.Database(tmp_path)
    with pytest.raises(wb.WorkbenchError, match="several tables"):
        wb.Database(tmp_path, skip_rows=[4])
    done = command("sql", "--db", tmp_path, "--skip-rows", "a:4", "SELECT count(*) AS n FROM a, b")
    assert done.stdout == "n\n6\n" and "Row 4 is left out" in done.stderr


def test_a_damaged_copy_is_made_again(opened, tmp_path):
    copy = opened(CLEAN).file
    for damaged in (b"", copy.read_bytes().replace(b"Caf", b"Bar")):
        copy.write_bytes(damaged)
        assert wb.Database(tmp_path / "sales.csv").fetch("SELECT * FROM sales").rows == ROWS


def test_records_keep_their_text(tmp_path):
    (tmp_path / "q.csv").write_text("id,question,day\n1.10,How many?,01/02/2024\n")
    assert table_records(tmp_path / "q.csv") == [{"id": "1.10", "question": "How many?", "day": "01/02/2024"}]


@pytest.mark.parametrize(
    ("text", "option", "settled"),
    [
        ("day,n\n01/02/2024,1\n", "dayfirst", {True: "2024-02-01", False: "2024-01-02"}),
        ("n;m\n1.234;1\n", "decimal", {".": 1.234, ",": 1234}),
        ('n,m\n"1,234",1\n', "decimal", {".": 1234, ",": 1.234}),
        ("day,n\n24/01/15,1\n", "dayfirst", {True: "2015-01-24", False: "2024-01-15"}),
        ("lat\tprice\n48.137\t1,5\n", "decimal", {".": 48.137, ",": 48137}),
        ("Ann,31\nBob,45\n", "header_row", {0: "Ann", 1: "Bob"}),
        ("Staff,,\nname,city,team\nAnn,Graz,x\n", "header_row", {1: "name", 2: "Ann"}),
        ("who,2023,,2024,\n,low,high,low,high\nAnn,1,2,3,4\nBob,5,6,7,9\n", "skip_rows|header_row", {}),
        ('title,n\n"Heroes" live,1\n', "quoted", {False: '"Heroes" live', True: "Heroes live"}),
        ("1,2\n3,4\n", "header_row", {0: 1, 1: 3}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(opened, text, option, settled):
    with pytest.raises(wb.WorkbenchError, match=option):
        opened(text)
    assert {way: values(opened(text, **{option: way}))[0] for way in settled} == settled


@pytest.mark.parametrize(
    ("codec", "cause"), [("cp1252", "Row 2 .* Excel"), ("utf-16", "It may"), ("utf-16-le", "It may")]
)
def test_another_encoding_is_asked_for(opened, codec, cause):
    with pytest.raises(UnclearFile, match=f"^sales.csv is not UTF-8 text. {cause}") as raised:
        opened(CLEAN, codec=codec)
    assert {"encoding": codec} in raised.value.choices.values()
    assert opened(CLEAN, codec=codec, encoding=codec).fetch("SELECT * FROM sales").rows == ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["+4915112345678", "+15551234567"], ["+4915112345678", "+15551234567"]),
        (["12E3", "4"], ["12E3", "4"]),
        (["1.5e3", "-2"], [1500.0, -2.0]),
        (["12%", "7.5%"], [0.12, 0.075]),
        (["$ (1,200.00)", "$ -  "], [-1200.0, 0.0]),
        (["ISO 9001", "ISO 14001"], ["ISO 9001", "ISO 14001"]),
        (["1.1", "1.2", "1.10"], ["1.1", "1.2", "1.10"]),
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


def test_quotes_in_a_tsv_that_enclose_no_cell_are_text(opened):
    assert values(opened('title\tn\n"Heroes" live\t1\n12" mix\t5\n', "sales.tsv")) == ['"Heroes" live', '12" mix']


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


@pytest.mark.slow
def test_merged_cells_and_formulas_as_libreoffice_saves_them(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice Calc")
    rows = [
        ["Sales by region"],
        ["region", "city", 2023, None, "2024", None],
        [None, None, "low", "high", "low", "high"],
        ["North", "Oslo", 1, "=C4*2", 3, '=IF(C4>5,1,"")'],
        [None, "Bodø", 5, "=C5*2", 7, 9],
        ["South", "Rome", 4, "=C6*2", 2, 0.5],
    ]
    book = openpyxl.load_workbook(workbook(tmp_path / "written.xlsx", sales=rows))
    for span in ("A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "A4:A5"):
        book["sales"].merge_cells(span)
    book.save(tmp_path / "written.xlsx")
    book["sales"].merge_cells("E5:E6")
    book.save(tmp_path / "shared.xlsx")
    with pytest.raises(wb.WorkbenchError, match="formula in cell D4"):
        wb.Database(tmp_path / "written.xlsx")
    convert = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--convert-to", "xlsx"]
    subprocess.run([*convert, "--outdir", "saved", "written.xlsx", "shared.xlsx"], cwd=tmp_path, check=True)
    result = wb.Database(tmp_path / "saved" / "written.xlsx").fetch("SELECT * FROM sales")
    assert result.columns == ("region", "city", "2023 low", "2023 high", "2024 low", "2024 high")
    assert result.rows == [
        ("North", "Oslo", 1, 2, 3, None),
        ("North", "Bodø", 5, 10, 7, 9),
        ("South", "Rome", 4, 8, 2, 0.5),
    ]
    with pytest.raises(wb.WorkbenchError, match="merged cells E5:E6"):
        wb.Database(tmp_path / "saved" / "shared.xlsx")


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
