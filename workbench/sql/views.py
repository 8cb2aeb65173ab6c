"""The text of a view.

>>> view_query("CREATE VIEW dear AS SELECT name FROM product WHERE price > 100")
'SELECT name FROM product WHERE price > 100'
"""

from workbench.sql.text import lex


def view_query(definition: str) -> str:
    return definition[next((each.end for each in lex(definition) if each.text.upper() == "AS"), 0) :].strip()
