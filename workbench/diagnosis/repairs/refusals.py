"""Why the database refuses a query, beyond what its own message says."""

import re
from difflib import get_close_matches

from workbench.database import Database
from workbench.sql.columns import spelling
from workbench.sql.dialects import dialect_of
from workbench.sql.text import first_word, lex, one_line, quote_name, written_name

_QUOTED_CHARACTERS = 80


def without_slips(sql: str, db: Database) -> tuple[str, list[tuple[str, str]]]:
    """The text without the slips that hide a query from the parser, and for each what it is and what to do."""
    slips = []
    if fence := re.match(r"\s*```(?i:sql\w*)?", sql):
        sql = sql[fence.end() :].partition("```")[0]
        slips.append(("The query stands in a Markdown code fence, which is not SQL.", "Take the fence away."))
    escapes = {lexeme.start for lexeme in lex(sql) if lexeme.text == "\\" and sql[lexeme.end : lexeme.end + 1] in "_*"}
    if escapes:
        sql = re.sub(r"\\(?=[_*])", "", sql)
        slips.append(("The text has Markdown's backslashes before _ or *, which are not SQL.", "Take them out."))
    if re.search(r"\w\\'\w", sql):
        sql = re.sub(r"(?<=\w)\\'(?=\w)", "''", sql)
        slips.append(("A backslash does not escape a quote in SQL.", "Write the quote twice."))
    end = next((lexeme.start for lexeme in lex(sql) if lexeme.text == ";" or sql.startswith("```", lexeme.start)), 0)
    if first_word(sql[:end]) and first_word(sql[end:]):
        sql = sql[:end]
        slips.append(("More text follows the query.", "Give one query and nothing else."))
    sql, names = _with_names_quoted(sql, db)
    if names:
        slips.append(("A name with spaces or signs needs quotes.", f"Write {', '.join(map(written_name, names))}."))
    return sql, slips


def _with_names_quoted(sql: str, db: Database) -> tuple[str, list[str]]:
    names = {name for table, columns in db.schema.names.items() for name in (table, *columns)}
    quoted = []
    for name in sorted((name for name in names if re.search(r"\w\W+\w", name)), key=lambda name: (-len(name), name)):
        starts = {lexeme.start for lexeme in lex(sql) if lexeme.kind in ("word", "number")}
        for match in reversed(list(re.finditer(rf"(?i){re.escape(name)}(?!\w)", sql))):
            if match.start() in starts:
                sql = sql[: match.start()] + _quoted(name, db) + sql[match.end() :]
                quoted.append(name)
    return sql, list(dict.fromkeys(quoted))


def _quoted(name: str, db: Database) -> str:
    # SQLite would read a name in double quotes as a string if its table is missing.
    return f"`{name}`" if "`" in dialect_of(db).quotes and "`" not in name else quote_name(name)


def what_is_amiss(error: str, sql: str, db: Database, guesses: bool) -> str:
    """For a name that the query cannot reach: where the schema has it or, with `guesses`, what it has instead."""
    if re.search(r"""incomplete input|unrecognized token: "['`"\[]""", error):
        return "The query breaks off before its end, or a quote is never closed."
    words = [lexeme.text for lexeme in lex(sql)]
    if words.count("(") != words.count(")"):
        return f"It opens {words.count('(')} parentheses and closes {words.count(')')}."
    if near := re.match(r'near "(.+)": syntax error', error):
        places = [lexeme for lexeme in lex(sql) if lexeme.text == near[1]]
        # The first word of that text up to which the query is more than merely unfinished.
        at = next((each for each in places[:50] if db.compile_error(sql[: each.end]) == error), None)
        return f"{near[1]} cannot follow: …{one_line(sql[: at.start])[-_QUOTED_CHARACTERS:]}" if at else ""
    if "misuse of aggregate" in error:
        return "An aggregate cannot stand in WHERE or inside another aggregate; it needs HAVING or a subquery."
    found = re.match(r"no such (column|table|function): (?:(\w+)\.)?(.*)", dialect_of(db).in_sqlite_words(error))
    if found is None or not found[3]:
        return ""
    kind, qualifier, name = found.groups()
    if kind == "function":
        return f"{dialect_of(db)} has no function {name}."
    names = db.schema.names
    if kind == "column" and (tables := [table for table in names if spelling(name, names[table])]):
        meant = re.search(rf"(?i)([\w]+)[`\"\]]?\s+(?:AS\s+)?{qualifier}\b(?!\.)", sql) if qualifier else None
        read = spelling(qualifier or "", names) or spelling(meant[1] if meant else "", names)
        if read in tables or (qualifier and not read):
            return f"No table called {qualifier} offers {name} at that place in the query."
        instead = f", not of {read}" if read else ", which the query does not read at that place"
        return f"{name} is a column of {' and '.join(tables[:3])}{instead}."
    if not guesses:
        return ""
    known = {each.lower(): each for table in names for each in (names[table] if kind == "column" else [table])}
    nearest = get_close_matches(name.lower().replace("_", " "), known, n=1, cutoff=0.75)
    return f"The database has no {kind} {name}" + (
        f"; the nearest name is {written_name(known[nearest[0]])}." if nearest else "."
    )
