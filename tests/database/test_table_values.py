"""What the cells of a CSV file or a workbook are read as."""

import datetime
import shutil
import subprocess
import zipfile
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.database import UnclearFile, copies, table_records
from workbench.spreadsheets import write_table


@pytest.fixture
def column(tmp_path):
    """Opens a table `t` with these cells in its second column."""

    def open_(cells, name="x", delimiter=";", **options):
        rows = [("who", name), *((f"n{place}x", f'"{cell}"') for place, cell in enumerate(cells))]
        (tmp_path / "t.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows), encoding="utf-8")
        return wb.Database(tmp_path / "t.csv", **options)

    return open_


@pytest.fixture
def sheet(tmp_path):
    """The same for a workbook, whose cells have this format."""

    def open_(cells, number_format="General"):
        book = openpyxl.Workbook()
        book.active.append(["who", "x"])
        for row, cell in enumerate(cells, 2):
            book.active.append([f"n{row}x", cell])
            book.active.cell(row, 2).number_format = number_format
        book.save(tmp_path / "t.xlsx")
        return wb.Database(tmp_path / "t.xlsx")

    return open_


def values(db, order="rowid"):
    return [row[1] for row in db.fetch(f"SELECT * FROM t ORDER BY {order}").rows]


@pytest.mark.parametrize(
    "written", ["{} kr", "{} zł", "{} Kč", "{} руб.", "{} BGN", "{}円", "{} km/h", "{} m2", "kr. {}", "R {}", "{} €/kg"]
)
def test_amounts_with_one_unit_add_up(column, written):
    db = column([written.format(amount) for amount in ("1 234,50", "99,90", "10,00")])
    assert db.fetch("SELECT round(sum(x), 2) FROM t").rows == [(1344.40,)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5kg", "12kg", "0", "n/a"], [5, 12, 0, None]),
        (["1 day", "12 days"], [1, 12]),
        (["-3,5 °C", "21 °C"], [-3.5, 21]),
        (["1.250,- Kč", "99,– Kč"], [1250, 99]),
        (["(1 200,00 zł)", "5,00 zł"], [-1200, 5]),
        (["Rs. 1,23,456", "Rs. 500"], [123456, 500]),
        (["RM1,200.50", "RM12.00"], [1200.5, 12]),
        (["฿120", "฿5"], [120, 5]),
        (["1.200.300", "950"], [1200300, 950]),
        (["192.168.100.200", "950"], [192168100200, 950]),
        (["12%", "0"], [0.12, 0]),
        (["25:30:00", "8:00:00", "100:00:00"], [25.5, 8, 100]),
        (["1 day, 1:30:00", "8:00:00", "-1 days +23:00:00"], [25.5, 8, -1]),
        (["7:30", "-0:15"], [7.5, -0.25]),
        (["9:05", "10:30", "24:00"], ["09:05", "10:30", "24:00"]),
        (["9:05 AM", "12:30 a.m.", "2 pm"], ["09:05", "00:30", "14:00"]),
    ],
    ids=repr,
)
def test_units_times_and_durations(column, cells, expected):
    assert values(column(cells)) == expected


def test_a_unit_that_is_taken_off_is_told(column):
    assert column(["1,5 million", "3 million"]).notes == ["t: The column x is read as numbers, in million."]


@pytest.mark.parametrize(
    ("cells", "in_the_way"),
    [
        (["192.168.100.200", "192.168.100.201"], 0),
        (["10.100.100.200"], 0),
        (["612 345 678", "699 111 222"], 0),
        (["912 34 567", "412 34 567"], 0),
        (["250.0", "250.00", "401.9"], 1),
        (["250", "250.0"], 1),
        (["3.9", "3.10", "3.11"], 1),
        (["30-11-42", "20-10-53"], 0),
        (["12-11-10", "01-02-03"], 0),
        (["10.12.14", "11.13.15"], 0),
        (["4711/1/2", "4712/3/4"], 0),
        (["007", "010"], 0),
        (["12A", "14A"], 0),
        (["4th", "5th"], 0),
        (["10 Jan", "11 Jan"], 0),
        (["5 kg", "7 kg", "300 g"], 2),
        (["5 m", "7 ms"], 1),
        (["5 kg", "7"], 1),
        (["1,50 zł", "2,50 Kč"], 1),
        (["$5 CAD", "$7 USD"], 1),
        (["12%", "5"], 1),
        (["1.2M", "950K"], 0),
        (["<0.05", "<0.01"], 0),
        (["10-20", "20-30"], 0),
        (["1 1/2", "2 3/4"], 0),
        (["1h 30m", "2h"], 0),
        (["3:45", "1:02:15"], 0),
        (["9:05", "10:30", "noon"], 2),
        (["31.01.2024", "13.02.2024", "soon"], 2),
        (["January 5, 2024", "February 6, 2024", "soon"], 2),
        (["1,5", "2,5", "2.75"], 2),
    ],
    ids=repr,
)
def test_what_only_begins_like_numbers_stays_text_with_a_note(column, cells, in_the_way):
    db = column(cells)
    assert values(db) == cells
    assert f"stays text, since it holds {cells[in_the_way]!r} in row {in_the_way + 2}." in db.notes[0]


@pytest.mark.parametrize("cells", [["Room 12", "Room 14"], ["E11.65", "E10.10"], ["v1.10", "v1.20"], ["7 Eleven"]])
def test_a_label_is_no_unit(column, cells):
    assert values(column(cells)) == cells


def test_the_note_goes_by_the_whole_column(column):
    assert "stays text" in column(["unknown"] * 1_000 + ["5 to 9"] * 1_001).notes[0]


@pytest.mark.parametrize(
    ("cells", "settled", "expected"),
    [
        (["2.5", "2.50"], {"decimal": "."}, [2.5, 2.5]),
        (["2.5", "2.50"], {"name": "Unit price"}, [2.5, 2.5]),
        (["120.100.200.000"], {"decimal": ","}, [120100200000]),
        (["01-31-24"], {"dayfirst": False}, ["2024-01-31"]),
        (["01-31-24"], {"name": "OrderDate"}, ["2024-01-31"]),
        (["7:30", "8:00"], {"name": "hours"}, [7.5, 8]),
    ],
    ids=repr,
)
def test_a_keyword_or_the_name_settles_what_would_stay_text(column, cells, settled, expected):
    assert values(column(cells, **settled)) == expected


def test_dayfirst_for_the_dates_leaves_the_bank_codes_alone(tmp_path):
    (tmp_path / "t.csv").write_text("paid,sort code\n01/02/2024,30-11-22\n")
    assert wb.Database(tmp_path / "t.csv", dayfirst=True).fetch("SELECT * FROM t").rows == [("2024-02-01", "30-11-22")]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["1.250 €", "950 €"], "\t"),
        (["1.250 €", "950 €"], ","),
        (["1.255 zł", "2.505 zł"], ","),
        (["1.250", "950"], ","),
        (["1.255", "2.505"], "\t"),
        (["1.255", "2.505"], "|"),
    ],
    ids=repr,
)
def test_a_point_that_may_group_thousands_is_asked_about(column, cells, delimiter):
    with pytest.raises(UnclearFile, match=r"row 2.*decimal"):
        column(cells, delimiter=delimiter)
    assert values(column(cells, delimiter=delimiter, decimal=","))[0] in (1250, 1255)


def test_three_decimals_between_commas_need_no_question(column):
    assert values(column(["48.137", "52.520"], delimiter=",")) == [48.137, 52.52]


@pytest.mark.parametrize("cell", ["6/17/62", "17.06.62", "17-Jun-62", "June 17, 62"])
def test_a_century_is_asked_about(column, cell):
    with pytest.raises(UnclearFile, match=r"row 2.*last_year") as raised:
        column([cell])
    assert [values(column([cell], **way)) for way in raised.value.choices.values()] == [["1962-06-17"], ["2062-06-17"]]


@pytest.mark.parametrize("name", ["birth date", "DOB", "born", "Geburtsdatum"])
def test_nobody_is_born_in_the_future(column, name):
    assert values(column(["6/17/47", "1/31/85", "2/13/03"], name)) == ["1947-06-17", "1985-01-31", "2003-02-13"]


def test_the_commands_take_the_last_year(column, command):
    db = column(["6/17/62"], last_year=2000)
    assert command("sql", "--db", db.source, "--last-year", "2000", "SELECT x FROM t").stdout == "x\n1962-06-17\n"


def test_serial_dates_are_told_with_a_formula_that_reads_them(column):
    db = column(["45322", "45323"], "date")
    assert "date(x + 2415018.5)" in db.notes[0]
    assert db.fetch("SELECT date(min(date) + 2415018.5) FROM t").rows == [("2024-01-31",)]


@pytest.mark.parametrize("text", ["Ann;950 zł\nBob;12,50 zł\n", "Ann;9:05\nBob;10:30\n"])
def test_a_first_row_with_a_unit_or_a_time_is_not_taken_for_the_header(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(UnclearFile, match="header_row"):
        wb.Database(tmp_path / "t.csv")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5), st.sampled_from(["{} zł", "{} kg", "kr {}"]))
def test_written_amounts_are_read_back(tmp_path_factory, cents, written):
    cells = [written.format(f"{each / 100:,.2f}".replace(",", " ").replace(".", ",")) for each in [1, *cents]]
    path = tmp_path_factory.mktemp("amounts") / "t.csv"
    path.write_text("who;x\n" + "".join(f"a;{cell}\n" for cell in cells), encoding="utf-8")
    assert values(wb.Database(path, skip_rows=[])) == [each / 100 for each in [1, *cents]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(x) FROM t",
        'SELECT avg(DISTINCT "X") FROM t',
        "SELECT total(a.x) FROM t AS a",
        "SELECT sum(CAST(x AS REAL)) FROM t",
        "SELECT sum(CASE WHEN who <> '' THEN x END) FROM t",
        "SELECT sum(x) OVER () FROM t",
        "SELECT who FROM t WHERE x * 2 > 10",
        "SELECT sum(z) FROM (SELECT y AS z FROM (SELECT x AS y FROM t))",
        "WITH c(y) AS (SELECT x FROM t) SELECT sum(y) FROM c",
    ],
)
def test_to_calculate_with_text_is_refused(column, sql):
    with pytest.raises(wb.QueryError, match=r"'1 234 kg' from \w, which is text"):
        column(["5", "1 234 kg", "7"]).run(sql)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT sum(x) FROM t WHERE x NOT LIKE '%kg'", 12),
        ("SELECT sum(replace(replace(x, 'kg', ''), ' ', '')) FROM t", 1246),
        ("SELECT sum(x = '5') + count(x) + max(length(x)) FROM t", 12),
        ("SELECT x FROM t ORDER BY CAST(x AS INTEGER) DESC", "7"),
    ],
)
def test_a_query_that_deals_with_the_text_runs(column, sql, expected):
    assert column(["5", "1 234 kg", "7"]).fetch(sql).rows[0] == (expected,)


def test_the_refusal_to_sum_times_of_day_has_an_expression_that_does(column):
    db = column(["9:15", "10:30"])
    with pytest.raises(wb.QueryError, match="For hours, write") as raised:
        db.run("SELECT sum(x) FROM t")
    hours = str(raised.value).partition("write ")[2].removesuffix(".")
    assert db.fetch(f"SELECT sum({hours}) FROM t").rows == [(19.75,)]


@pytest.mark.parametrize("number_format", ["[h]:mm", "[h]:mm:ss", "h:mm", "[mm]:ss"])
def test_a_workbooks_durations_sort_and_add_up(sheet, number_format):
    db = sheet([25.5 / 24, 8 / 24, 100 / 24], number_format)
    assert values(db, "x DESC") == [100, 25.5, 8]
    assert db.fetch("SELECT sum(x) FROM t").rows == [(133.5,)]


@pytest.mark.parametrize(
    ("cells", "number_format", "expected"),
    [
        ([7.5 / 24, 8 / 24], "[h]:mm", [7.5, 8]),
        ([0.25 / 24, 0.5 / 24], "mm:ss", [0.25, 0.5]),
        ([datetime.time(9, 5), datetime.time(0, 0)], "h:mm AM/PM", ["09:05:00", "00:00:00"]),
        ([datetime.datetime(2024, 1, 31, 9, 5)], "h:mm", ["2024-01-31 09:05:00"]),
        (["9:05", "10:30"], "@", ["09:05", "10:30"]),
        ([datetime.date(1947, 6, 17), datetime.date(2047, 6, 17)], "m/d/yy", ["1947-06-17", "2047-06-17"]),
        ([1234, 80331], "00000", ["01234", "80331"]),
        ([301142, 10203], r"00\-00\-00", ["30-11-42", "01-02-03"]),
        ([1234, 5], "#,##0", [1234, 5]),
        ([True, False], "General", [1, 0]),
        ([1.5, "#DIV/0!", 2], "General", [1.5, None, 2]),
        ([1.5, 2, "unknown"], "General", ["1.5", "2", "unknown"]),
    ],
    ids=repr,
)
def test_a_workbooks_cells_are_read_by_their_format(sheet, cells, number_format, expected):
    assert values(sheet(cells, number_format)) == expected


ESCAPED = {
    "a_x000D_\nb": "a\nb",
    "a_x000d_b": "a\nb",
    "a_x0009_b": "a\tb",
    "a_xD83D__xDE00_": "a😀",
    "a_xD83D_": "a\ufffd",
    "a_x005F_x000D_b": "a_x000D_b",
    "box005F_1": "box005F_1",
}


def test_a_workbooks_escapes_are_undone(sheet):
    assert values(sheet(ESCAPED)) == list(ESCAPED.values())


def test_escapes_are_undone_in_the_shared_strings_that_excel_writes(sheet, tmp_path):
    with zipfile.ZipFile(sheet(["?"]).path) as written:
        parts = {name: written.read(name).decode() for name in written.namelist()}
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    rows = "".join(f'<row><c t="s"><v>{place}</v></c></row>' for place in range(len(ESCAPED) + 1))
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/strings.xml"] = f"<sst {main}>{''.join(f'<si><t>{text}</t></si>' for text in ['x', *ESCAPED])}</sst>"
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        "<Override", f'<Override PartName="/xl/strings.xml" ContentType="{kind}"/><Override', 1
    )
    with zipfile.ZipFile(tmp_path / "excel.xlsx", "w") as saved:
        for name, content in parts.items():
            saved.writestr(name, content)
    assert [record["x"] for record in table_records(tmp_path / "excel.xlsx")] == list(ESCAPED.values())


def test_an_answer_with_line_ends_in_a_workbook_is_graded_right(tmp_path, column):
    book = openpyxl.Workbook()
    book.active.append(["student", "exercise", "sql"])
    book.active.append(["Ann", 1, "SELECT x_x000D_\nFROM t"])
    book.save(tmp_path / "answers.xlsx")
    column(["1", "5"])
    (tmp_path / "lesson.toml").write_text(
        'title = "One"\ndatabase = "t.csv"\n[[exercises]]\nquestion = "List x."\nsolution = "SELECT x FROM t"\n'
    )
    assert wb.Lesson(tmp_path / "lesson.toml").grade(tmp_path / "answers.xlsx")["correct"].tolist() == [True]


def test_text_like_an_escape_survives_our_own_workbook(tmp_path):
    write_table(tmp_path / "out.xlsx", pd.DataFrame({"x": ["a_x0041_x0042_"]}))
    assert table_records(tmp_path / "out.xlsx") == [{"x": "a_x0041_x0042_"}]


@pytest.mark.slow
def test_durations_and_codes_as_libreoffice_saves_them(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice Calc")
    book = openpyxl.Workbook()
    book.active.append(["lasted", "began", "zip", "text"])
    for row in ([25.5 / 24, 9.25 / 24, 1234, "a_x005F_x000D_b"], [8 / 24, 10.5 / 24, 80331, "a\nb"]):
        book.active.append(row)
        for cell, layout in zip(book.active[book.active.max_row], ("[h]:mm:ss", "h:mm:ss", "00000", "@"), strict=True):
            cell.number_format = layout
    book.save(tmp_path / "t.xlsx")
    for kind in ("xlsx", "csv"):
        convert = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--convert-to"]
        as_shown = "csv:Text - txt - csv (StarCalc):44,34,76" if kind == "csv" else kind
        subprocess.run([*convert, as_shown, "--outdir", "saved", "t.xlsx"], cwd=tmp_path, check=True)
        assert wb.Database(tmp_path / "saved" / f"t.{kind}").fetch("SELECT * FROM t").rows == [
            (25.5, "09:15:00", "01234", "a_x000D_b"),
            (8, "10:30:00", "80331", "a\nb"),
        ]


def test_a_dataframes_durations_are_hours():
    frame = pd.DataFrame({"who": ["a", "b", "c"], "x": pd.to_timedelta([25.5, None, 8], unit="h")})
    assert values(wb.Database({"t": frame})) == [25.5, None, 8]


def test_a_copy_of_the_last_format_is_made_again(tmp_path, monkeypatch):
    def misread(copy):
        copies.add_table(copy, "t", {"who": ("TEXT", ["a"]), "x": ("INTEGER", [192168100200])})
        return copies.Described({}, [])

    (path := tmp_path.resolve() / "t.csv").write_text("who,x\na,192.168.100.200\n")
    with monkeypatch.context() as released:
        released.setattr(copies, "FORMAT_VERSION", 2)
        old, _ = copies.copy_of(path, {}, [path], misread)
        assert values(wb.Database(path)) == [192168100200]
    assert values(wb.Database(path)) == ["192.168.100.200"]
    assert old.exists()  # for a kernel that still has it open


def test_a_run_made_before_a_question_was_asked_finds_its_own_rows(column, tmp_path):
    db = column(["1.250 €", "950 €"], decimal=".")
    (tmp_path / "q.csv").write_text("question,query\nTotal?,SELECT sum(x) FROM t\n")
    (tmp_path / "p.txt").write_text("SELECT sum(x) FROM t\n")
    run = wb.run_of_predictions(tmp_path / "p.txt", wb.load_dataset(tmp_path / "q.csv", db=db), metrics=["ex"])
    unasked = replace(run, settings={**run.settings, "given_db": [db.source, {}]})
    assert values(unasked.dataset().given_db) == [1.25, 950]


def test_releases_named_like_a_currency_stay_text(column):
    db = column(["PHP 7.4", "PHP 8", "PHP 8.1"])
    assert values(db) == ["PHP 7.4", "PHP 8", "PHP 8.1"]
    assert "decimal='.'" in db.notes[0]


def test_pesos_are_money(column):
    assert values(column(["PHP 7.40", "PHP 8"])) == [7.4, 8]
