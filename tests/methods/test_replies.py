import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.annotation.steps import read_columns, write_steps
from workbench.methods.replies import finished_sql, why_no_sql
from workbench.methods.step_replies import read_steps

SQL = "SELECT name FROM author"
WRAPPINGS = [
    "{};",
    "\ufeff{}\r\n",
    "```\n{}\n```",
    "```sqlite\r\n{};\r\n```\r\nSelect another table if you like.",
    "```sql {} ```",
    "Sure! Here's the query:\n\n```sql\n-- the user's names\n{}",
    "The answer is `{}`.",
    "SQL: {}",
    "**SQL:** {}",
    "**{}**",
    "The query you want is {}.",
    "<sql>{}</sql>",
    "{}\nThis will select every name.",
    "{}\n\nOr you could count them.",
    "{}\nWhere a name is missing, you get NULL.",
    "{}\n- name is the author's name",
    "{};\nSELECT title FROM book;",
    "{}<|im_end|>",
    "Select the names from the table.\n{}",
    "With the tables above we can answer.\n{}",
    "First:\n```sql\nSELECT title FROM book\n```\nFinally:\n```sql\n{}\n```",
    "```sql\n{}\n```\nAlternatively:\n```sql\nSELECT title FROM book\n```",
    "```python\nprint(1)\n```\n```sql\n{}\n```",
    "<THINK>SELECT 1</THINK><think>SELECT 2</think>{}",
    "### Question: Who?\n{}\n### Question: What?\nSELECT title FROM book",
    "1. SELECT the authors\n# Thus, the answer for the question is: Select names from authors\n{}",
    "# Thus, the answer for the question is: {}",
    "1. The query:\n   ````postgresql\n   {}\n   ````",
    "```sql\n{}\n``` This lists them.",
    "{}\n* name is the author's name\n***",
    "{}\n> Note that it may be empty",
    "[SQL]{}[/SQL]",
    "[SQL] {} [/SQL] That is it.",
    "[SQL]\n{}\n[/SQL]",
    "[SQL] {}",
    "{} [/SQL]",
    "```sql\n{}\n[/SQL]\n```",
    "<answer>{}</answer>",
    "{}；",
    "查询如下：{}。",
    "```sql\n{}；\n```",
    "{}<｜end▁of▁sentence｜>",
    "{} # that's all",
    "{}\nDone",
    "{}\n\nExplanation:\nIt lists them.",
    "```sql\nDROP TABLE IF EXISTS t;\nCREATE TABLE t (a INT);\nINSERT INTO t VALUES (1);\n{};\n```",
    "Given\n```sql\n create table t (a int);\n```\nwe get\n```sql\n{}\n```",
    "I will not DELETE or UPDATE anything.\n{}",
    "Create a table of the names.\nUpdate the list, then set it aside.\n{}",
    "From the table\n{}",
    "I cannot DELETE rows, but this lists them: {}",
    "insert the filter into the query\n{}",
    "DELETE is not allowed, so I list them.\n{}",
]
QUERIES = [
    SQL,
    "select name from author where name = 'it''s; ``` -- fine'",
    "WITH a (x) AS (SELECT 1), b AS (SELECT x FROM a) SELECT x FROM b",
    "SELECT a FROM b UNION ALL SELECT c FROM d ORDER BY 1 DESC LIMIT 2",
    'SELECT CASE WHEN "a b" > 1.5 THEN 1 ELSE 0 END FROM t WHERE x NOT IN (SELECT y FROM u) AND z IS NULL',
]


def test_the_shared_cases(shared):
    for case in json.loads((shared / "cases/modern-replies.json").read_text())["cases"]:
        assert wb.extract_sql(case["reply"]) == case["sql"]
    cases = json.loads((shared / "cases/replies.json").read_text())
    assert [wb.extract_sql(case["reply"]) for case in cases] == [case["sql"] for case in cases]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("sql", [SQL, *QUERIES[2:]])
def test_a_query_is_found_however_it_is_wrapped(wrapping, sql):
    assert wb.extract_sql(wrapping.format(sql)) == sql


@given(st.sampled_from(QUERIES), st.sampled_from(["{}", "Here:\n```sql\n{}\n```\nDone.", "{}\n\nDone."]), st.data())
def test_line_breaks_before_keywords_do_not_matter(sql, wrapping, data):
    keywords = {"FROM", "from", "where", "WHERE", "SELECT", "UNION", "ORDER", "LIMIT", "AND", "WHEN", "ELSE", "END"}
    gaps = st.sampled_from([" ", "\n", "\r\n    ", "\n\n", " -- it's a note\n"])
    broken = "".join((data.draw(gaps) if word in keywords else " ") + word for word in sql.split(" ")).strip()
    assert wb.extract_sql(wrapping.format(broken)) == sql


AWKWARD_QUERIES = [
    "SELECT a * 2 - b AS x FROM t WHERE c > ( SELECT 1 ) * 1.5 AND d LIKE 'a\\_b' ESCAPE '\\' ORDER BY x NULLS LAST",
    'WITH RECURSIVE "my(rows" ( n ) AS MATERIALIZED ( VALUES ( 1 ) ) select n total from "my(rows" r',
    "( SELECT a FROM t ) UNION ALL ( SELECT b FROM u ) ORDER BY 1",
    "SELECT '</think>' , '<think>' , '{\"sql\":\"SELECT\"}' , t . * FROM t WHERE a & 1 COLLATE NOCASE",
    "SELECT a :: text FROM t WHERE b ILIKE 'x%' AND c > now ( ) - INTERVAL '1day'",
    "VALUES ( 1 ) , ( 2 )",
]


@given(
    st.sampled_from(AWKWARD_QUERIES),
    st.sampled_from(
        [
            "```sql\n{};\n```",
            "<think>Hm.</think>So:\n```\n-- all\n{}\n```\nDone.",
            "# Thus, the answer is:\n```sql\n{}\n```",
        ]
    ),
    st.data(),
)
def test_a_fenced_query_comes_out_whole_however_its_lines_break(sql, wrapping, data):
    gaps = st.sampled_from([" ", "\n", "\n\n  ", "\n-- Alternatively, it's; this\n", " /* a\nCREATE TABLE b */ "])
    broken = "".join(word + data.draw(gaps) for word in sql.split(" "))
    assert wb.extract_sql(wrapping.format(broken)) == sql


@pytest.mark.parametrize("sql", [*QUERIES, *AWKWARD_QUERIES[:3]])
@pytest.mark.parametrize("wrapping", ["{}", "Here:\n```json\n{}\n```", "[{}]", "<think>No.</think>\nAnswer: {}"])
def test_a_query_in_json(sql, wrapping):
    content = {"thought": "Try SELECT x FROM y", "answer": {"SQL": sql.replace(" FROM", "\nFROM") + ";"}, "note": "Ok"}
    assert wb.extract_sql(wrapping.format(json.dumps(content, indent=1))) == sql


@pytest.mark.parametrize(
    ("reply", "sql"),
    [
        ("SELECT a *\n 2 FROM t WHERE b\n > 3\n * 4\nThat is all.", "SELECT a * 2 FROM t WHERE b > 3 * 4"),
        ("SELECT\n (SELECT 1)\n -\n (SELECT 2)\n AS gap", "SELECT (SELECT 1) - (SELECT 2) AS gap"),
        ("Here it is\nFROM game\nSELECT title", "FROM game SELECT title"),
        ("The answer is FROM game SELECT title.", "FROM game SELECT title"),
        ("(SELECT a FROM t)\nUNION\n(SELECT b FROM u)", "(SELECT a FROM t) UNION (SELECT b FROM u)"),
        ("WITH -- tall\n t AS (SELECT 1)\nSELECT * FROM t", "WITH t AS (SELECT 1) SELECT * FROM t"),
        ("SELECT count(\\*) FROM a\\_b WHERE c = 'd\\_e'", "SELECT count(*) FROM a_b WHERE c = 'd\\_e'"),
    ],
)
def test_an_unfenced_query_as_chat_models_write_it(reply, sql):
    assert wb.extract_sql(reply) == sql


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        "Select the names of authors.",
        "Select names from authors.",
        "Select a table",
        "1. Select names from authors",
        "I cannot write a SELECT statement",
        "Please select one from these",
        "With these tables I cannot answer.",
        "DROP TABLE book",
        "SELECT",
    ],
)
def test_replies_without_a_query(reply):
    assert wb.extract_sql(reply) is None


@pytest.mark.parametrize("sql", ["SELECT name FROM author WHERE", "SELECT count(* FROM book", "select 1"])
def test_a_broken_or_tiny_query_is_still_the_models_query(sql):
    assert wb.extract_sql(sql) == sql


@given(st.lists(st.sampled_from([*WRAPPINGS, "SELECT ", "'", "(", "\n", "`", "1. ", "\0", "WITH a AS ("])).map("".join))
def test_any_reply_can_be_read(reply):
    sql = wb.extract_sql(reply)
    assert sql is None or sql.upper().lstrip("( ").startswith(("SELECT", "WITH"))
    assert finished_sql(wb.Reply(reply, cut_off=True)) in (sql, None)
    assert all(step.question for step in read_steps(reply))


INNER = "SELECT avg(year) FROM book"
OUTER = f"SELECT title FROM book WHERE year > ({INNER})"
OTHER = "SELECT title, year FROM book ORDER BY year"


def fenced(*parts):
    """Words and statements in turn."""
    return "\n".join(f"```sql\n{part};\n```" if position % 2 else part for position, part in enumerate(parts))


@pytest.mark.parametrize("opening", ["", "Here is the query:", "We compare each year with the mean:"])
@pytest.mark.parametrize(
    ("words", "second"),
    [
        ("This part gives the mean:", INNER),
        ("Putting it together, this part gives the mean:", INNER.lower()),
        ("The outer part is:", "SELECT title FROM book"),
        ("It reads:", "FROM book"),
        ("It tests:", f"WHERE year > ({INNER})"),
        ("### Explanation\n\n1. First, the mean:", "SELECT avg(b.year) FROM book AS b"),
        ("If you also want the years:", OTHER),
        ("That lists them. If you want their number, the full query is:", f"SELECT count(*) FROM ({OUTER})"),
        ("If years can be missing:", f"{OUTER} AND year IS NOT NULL"),
        ("To verify it:", OTHER),
        ("To sort them by year:", OTHER),
        ("A common mistake is this:", "SELECT title FROM book WHERE year > avg(year)"),
        ("You can also delete them:", f"DELETE FROM book WHERE year > ({INNER})"),
    ],
)
def test_what_is_added_to_an_answer_does_not_replace_it(opening, words, second):
    assert wb.extract_sql(fenced(opening, OUTER, words, second)) == OUTER


@pytest.mark.parametrize(
    "parts",
    [
        ("Here is the query:", OUTER, "For PostgreSQL:", OTHER),
        ("Here is a query for the mean:", INNER, "With that as a subquery:", OUTER),
        ("First, use this query:", OTHER, "Then:", OUTER),
        ("All books:", "SELECT title FROM book", "Only the late ones:", OUTER),
        ("Here is the query:", OTHER, "Wait, that lists them all. Corrected:", OUTER),
        ("", f"{OUTER} LIMIT 1", "Actually, no limit is needed:", OUTER),
        ("### Step 1\n\nUse this query.", OTHER, "### Step 2\n\nIf you want the late ones:", OUTER),
        ("Here is the query:", OTHER, "Note that this lists them all. The corrected query:", OUTER),
        ("The previous query:", OTHER, "Here is the updated query:", OUTER),
        ("Step 1:", INNER, "Step 2:", OUTER, "If you also want the years:", OTHER),
        ("Step 1:", OTHER, "Or:", "SELECT 1", "The final query:", OUTER, "It uses", INNER),
    ],
)
def test_a_reply_that_works_up_to_its_query_means_that_one(parts):
    assert wb.extract_sql(fenced(*parts)) == OUTER


@pytest.mark.parametrize("answer", ["It is:\n{};", "It is `{}`."])
@pytest.mark.parametrize(("words", "second"), [("The mean comes from", INNER), ("Alternatively:", OTHER)])
def test_nor_does_it_where_only_the_addition_has_a_fence(answer, words, second):
    assert wb.extract_sql(fenced(f"{answer.format(OUTER)}\n{words}", second)) == OUTER


WRITES = [
    f"DELETE FROM book\nWHERE year < (\n{INNER}\n)",
    f"UPDATE book\nSET year = (\n{INNER})",
    f"UPDATE book b JOIN (\n{INNER}) m SET b.year = 1",
    f"INSERT INTO old (year)\n{INNER}",
    f"INSERT OR REPLACE INTO old\n\n{INNER}",
    f"INSERT INTO old\nWITH m AS ({INNER})\nSELECT * FROM m",
    f"insert into old\n{INNER.lower()}",
    f"REPLACE INTO old\n{INNER}",
    f"WITH m AS ({INNER})\nDELETE FROM book WHERE year IN (SELECT * FROM m)",
    f"WITH m AS ({INNER})\nUPDATE book SET year = 1",
    "WITH gone AS (DELETE FROM book RETURNING title)\nSELECT * FROM gone",
    f"CREATE TABLE old AS\n{INNER}",
    f"CREATE OR REPLACE VIEW old AS\n{INNER}",
    f"MERGE INTO old USING (\n{INNER}) m ON true WHEN MATCHED THEN DELETE",
    f"COPY (\n{INNER}) TO 'out.csv'",
    "SELECT title INTO old FROM book",
    f"DELETE FROM book WHERE year < ({INNER}",
    "UPDATE book SET year = 1;\nSELECT * FROM book",
    f"CREATE TABLE old AS {INNER};\nSELECT * FROM old",
    "DROP TABLE book",
    "CREATE TABLE old (year INT)",
]


@pytest.mark.parametrize("sql", WRITES)
@pytest.mark.parametrize("wrapping", ["{}", "Sure:\n```sql\n{};\n```", "Run `{}`.", "[SQL]{}[/SQL]", "json"])
def test_a_statement_that_writes_gives_no_query_and_the_reason(sql, wrapping):
    reply = json.dumps({"sql": sql}) if wrapping == "json" else wrapping.format(sql)
    assert wb.extract_sql(reply) is None
    assert "writes" in why_no_sql(reply)


def test_the_explanation_of_a_write_is_no_query_either():
    assert wb.extract_sql(fenced("", f"DELETE FROM book WHERE year < ({INNER})", "This finds the mean:", INNER)) is None


@pytest.mark.parametrize("reply", [None, "I cannot delete from that table.", SQL])
def test_no_reason_is_made_up(reply):
    assert why_no_sql(reply) == ""


def test_a_subquery_is_never_taken_for_a_query_that_cannot_be_read():
    assert wb.extract_sql(f"I think {OUTER} is what you want here") is None


@pytest.mark.parametrize(
    "sql",
    [
        "FROM game\nSELECT title",
        "from game\nselect title\nwhere year > 2000",
        "FROM game\nWHERE year > (SELECT avg(year) FROM game)",
        "WITH a AS (FROM game)\nFROM a",
        "PIVOT game\nON year\nUSING sum(price)",
        "PIVOT (SELECT * FROM game)\nON year\nUSING count(*)",
        "UNPIVOT game\nON a, b\nINTO NAME kind VALUE amount",
        "SUMMARIZE game",
        "VALUES (1), (2)",
        "SELECT $$a;b$$\nFROM game",
        "SELECT $x$it's -- $$;  kept$x$\nFROM game",
        "SELECT title FROM game\nWHERE title = E'it\\'s;  ok'",
        "SELECT title FROM game\nWHERE path LIKE'a\\'\nAND year > 1",
        "SELECT [query], ['a]; b'], 2 ** 3\nFROM game\nWHERE flags # 1 = 0",
        "SELECT data #>> '{a,b}'\nFROM game",
        "SELECT title FROM game\nASOF JOIN price ON game.day >= price.day",
        "SELECT title FROM game\nTABLESAMPLE SYSTEM (10)",
        "SELECT replace(title, 'DELETE FROM', 'x') AS \"into\"\nFROM game",
    ],
)
@pytest.mark.parametrize(
    "wrapping", ["{};", "Here:\n```sql\n{}\n```", "It is this:\n{}\nThat is all.", "[SQL]{}[/SQL]"]
)
def test_a_query_of_any_dialect_comes_out_whole(sql, wrapping):
    assert wb.extract_sql(wrapping.format(sql)) == sql.replace("\n", " ")


def test_a_comment_with_a_hash_does_not_end_a_query():
    assert wb.extract_sql("SELECT a FROM t # it's all\nWHERE b = 1") == "SELECT a FROM t WHERE b = 1"


@pytest.mark.parametrize("reply", [" name\nFROM author", "1. Start with `FROM author`.", "From authors\n"])
def test_a_clause_alone_is_no_query(reply):
    assert wb.extract_sql(reply) is None


@pytest.mark.parametrize(
    "whole",
    [
        "{};\nThat counts them.",
        "{}\n\nThat counts them.",
        "{}\n### Question: Who?\nSELECT name FROM author",
        "Here:\n```sql\n{}\n```\nThat counts them.",
        "It is `{}`, which counts them.",
        "[SQL]{}[/SQL] That counts them.",
        '{{"sql": "{}"}} That counts them.',
        "Step 1:\n```sql\nSELECT * FROM customer\n```\nThe final query:\n```sql\n{}\n```\nThat counts them.",
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n", " -- in town\n"])
def test_a_reply_cut_off_anywhere_gives_its_whole_query_or_none(whole, gap):
    sql = "SELECT count(*) FROM customer WHERE city = 'a; b' AND age > 10"
    text = whole.format(sql.replace(" WHERE", f"{gap}WHERE").replace(" AND", f"{gap}AND"))
    found = [finished_sql(wb.Reply(text[:end], cut_off=True)) for end in range(len(text) + 1)]
    assert set(found) == {None, sql}
    assert found[-1] == sql


def test_a_reply_that_ended_by_itself_needs_no_closing_mark():
    assert finished_sql(wb.Reply(SQL)) == SQL


def test_steps_as_chat_models_write_them():
    reply = (
        "Sure.\n**Step 1:** List the titles.\n- SQL table (column): `BOOK` (Title)\n\n2) Keep those of 2011.\n"
        "**SQL table (column):** book.year, book.nope\nSELECT title FROM book\n1. This explains the query."
    )
    assert read_steps(reply, schema={"book": ["title", "year"]}) == (
        wb.Step("List the titles.", [("book", "title")]),
        wb.Step("Keep those of 2011.", [("book", "year"), ("book", "nope")]),
    )
    assert [step.question for step in read_steps(reply, after=1)] == ["Keep those of 2011."]


def test_columns_with_parentheses_or_no_table():
    schema = {"show": ["rating_(millions)", "host"]}
    assert read_columns("show (rating_(millions)), host", schema) == (("show", "rating_(millions)"), ("show", "host"))


names = st.text('ab (),."`é;', min_size=1, max_size=6)


@given(names, st.lists(names, min_size=1, max_size=3, unique=True))
def test_steps_survive_writing_and_reading(table, columns):
    steps = (wb.Step("Select it.", [(table, column) for column in columns]), wb.Step("2.5 or more?"))
    assert read_steps(write_steps(steps, with_columns=True)) == steps
