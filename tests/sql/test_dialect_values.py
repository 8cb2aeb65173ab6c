import re
from pathlib import Path

import pytest

import workbench as wb
from workbench.sql.dialects import DIALECTS, DUCKDB, POSTGRESQL, SchemaNames
from workbench.sql.parse import parse, render
from workbench.sql.statements import in_script
from workbench.sql.text import one_line

NESTED = "SELECT a /* one /* two */ ; it's still one */ FROM t"


def test_no_file_asks_which_dialect_it_has():
    names = "|".join(dialect.name for dialect in DIALECTS)
    asking = re.compile(rf"dialect(_of\S*|\.name)? (==|!=|is|is not|in) \(?\"?(?i:{names})")
    files = (file for file in Path(wb.__file__).parent.rglob("*") if file.suffix in (".py", ".txt", ".html"))
    assert [file.name for file in files if asking.search(file.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("dialect", [POSTGRESQL, DUCKDB])
def test_a_nested_comment_is_one_comment(dialect):
    assert render(parse(NESTED, SchemaNames({}, dialect))) == "SELECT a FROM t"


def test_a_nested_comment_is_found_in_text_of_no_known_dialect():
    assert [statement.sql for statement in in_script(NESTED)] == ["SELECT a FROM t"]


def test_a_comment_that_opens_twice_and_closes_once_ends_there():
    assert one_line("SELECT a /* one /* two */ FROM t /* three */") == "SELECT a FROM t"


def test_comments_do_not_nest_in_sqlite():
    assert render(parse("SELECT /* one /* two */ '*/' FROM t", {})) == "SELECT '*/' FROM t"
