from dataclasses import replace

import pandas as pd
import pytest

import workbench as wb
from tests.fakes import Scripted, chat_chunks


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mine.csv", '\ufeffMy questions\r\n\r\nQuestion;SQL;Database\r\nWho?;"SELECT name, 1 FROM author";books\r\n'),
        ("mine.json", '[{"question": "Who?", "sql": "SELECT name, 1 FROM author", "database": "books.sqlite"}]'),
    ],
)
def test_a_file_of_ones_own_questions_is_a_data_set(books, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    run = wb.run_questions(tmp_path / name, model=Scripted("SELECT 1, name FROM author"))
    assert (run.results[0].verdicts["ex"], run.dataset()[0].question) == (1, "Who?")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mine.csv", "question,sql,version,evidence\nCafé?,SELECT 1,v2,A hint\n"),
        (
            "mine.json",
            '[{"question": "Café?", "sql": ["SELECT 1", "SELECT 2"], "version": "v2", "evidence": "A hint"}]',
        ),
    ],
)
def test_a_question_file_may_have_another_encoding_and_fields_of_its_own(books, tmp_path, name, text):
    (tmp_path / name).write_text(text, "cp1252")
    with pytest.raises(wb.WorkbenchError, match="encoding"):
        wb.load_dataset(tmp_path / name, db=books)
    data = wb.load_dataset(tmp_path / name, db=books, encoding="cp1252")
    assert (data[0].question, data[0].sql, data[0].evidence) == ("Café?", "SELECT 1", "A hint")
    assert wb.summarize(wb.score(data, ["SELECT 1"]), "version").loc["v2", "ex"] == 100


def test_questions_without_a_database_are_given_one(tmp_path):
    (tmp_path / "days.csv").write_text("day\n01/02/2024\n")
    (tmp_path / "mine.tsv").write_text("question\tquery\nWhen?\tSELECT day FROM days\n")
    with pytest.raises(wb.WorkbenchError, match="pass `db`"):
        wb.load_dataset(tmp_path / "mine.tsv")
    data = wb.load_dataset(tmp_path / "mine.tsv", db=wb.Database(tmp_path / "days.csv", dayfirst=True))
    assert wb.score(data, ["SELECT '2024-02-01'"], metrics="ex")["ex"].tolist() == [1]
    sweep = wb.Sweep(data, model=Scripted("SELECT day FROM days")).run()
    assert sweep.table()["ex"].tolist() == [100] and sweep.runs()[0].dataset().fingerprint == data.fingerprint


@pytest.fixture
def own(books, tmp_path):
    def load(*golds):
        questions = pd.DataFrame({"question": [f"Q{number}?" for number in range(len(golds))], "query": golds})
        questions.to_csv(tmp_path / "mine.csv", index=False)
        return wb.load_dataset(tmp_path / "mine.csv", db=books)

    return load


DIFFERENT, ALL = "SELECT count(DISTINCT country) FROM author", "SELECT count(country) FROM author"


def test_ones_own_questions_are_judged_by_the_strict_rule_and_without_exact_match(own):
    scores = wb.score(own(DIFFERENT), [ALL])
    assert scores.filter(["ex", "em", "ts"]).to_dict("records") == [{"ex": 0, "ts": 0}]
    run = wb.run_questions(own(DIFFERENT), model=Scripted(ALL))
    assert (run.results[0].verdicts, run.rule) == ({"ex": 0, "ex_strict": 0, "ts": 0}, "the strict rule")


def test_a_run_made_by_spiders_rule_still_says_so_and_is_not_resumed(own):
    data = own(DIFFERENT)
    old = wb.run_of_predictions([ALL], replace(data, rule="spider"))
    assert wb.run_of_predictions([ALL], data).results[0].verdicts["ex"] == 0
    opened = wb.load_run(old.id)
    assert (opened.results[0].verdicts["ex"], opened.rule, opened.dataset().rule) == (1, "Spider's rule", "spider")


@pytest.mark.parametrize(
    ("cell", "golds"),
    [
        ("SELECT 1;", ["SELECT 1;"]),
        ("SELECT ';{a, b}' -- {c}; d", ["SELECT ';{a, b}' -- {c}; d"]),
        ("SELECT {'a': 1, 'b': 2}", ["SELECT {'a': 1, 'b': 2}"]),
        ("SELECT 1;SELECT 2;", ["SELECT 1", "SELECT 2"]),
        ("SELECT {a::int, f(b, c)}", ["SELECT a::int", "SELECT f(b, c)", "SELECT a::int, f(b, c)"]),
        ("SELECT {a} FROM t GROUP BY {}; SELECT 2", ["SELECT a FROM t GROUP BY a", "SELECT 2"]),
    ],
)
def test_several_golds_in_one_cell(own, cell, golds):
    assert list(own(cell)[0].golds) == golds


def test_any_of_defogs_alternatives_is_right_and_too_many_are_refused(own):
    data = own(*["SELECT {author_id, name}, count(*) FROM author GROUP BY {};"] * 2)
    predictions = [f"SELECT {column}, 1 FROM author" for column in ("name", "country")]
    assert wb.score(data, predictions, metrics="ex")["outcome"].tolist() == ["match", "mismatch"]
    with pytest.raises(wb.WorkbenchError, match="more than 255"):
        own("SELECT {" + ", ".join("abcdefghijklmnopqrstuvwxyz") + "}")


def test_questions_without_golds_run_and_export_but_have_no_score(books, tmp_path):
    (tmp_path / "mine.csv").write_text("question,db_name\nWho?,books\nWhich?,books\n")
    run = wb.run_questions(tmp_path / "mine.csv", model=Scripted(ALL))
    assert [result.verdicts for result in run.results] == [{}, {}]
    run.save_predictions(tmp_path / "p.txt")
    assert (tmp_path / "p.txt").read_text() == f"{ALL}\n{ALL}\n"
    with pytest.raises(wb.WorkbenchError, match="no gold queries"):
        wb.score(tmp_path / "mine.csv", tmp_path / "p.txt")


def test_one_question_without_a_gold_is_not_counted_as_wrong(own):
    scores = wb.score(own(ALL, ""), [ALL, ALL])
    assert wb.summarize(scores).loc["all", ["executed", "ex"]].tolist() == [1, 100]
    assert "no verdict: 1 of 2" in scores.attrs["settings"]["notice"]


def test_a_corrected_answer_becomes_a_demonstration_for_every_question_but_its_own(books, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Scripted("1. Who wrote?\nSQL table (column): author (name)\nSELECT name FROM author")
    studio = wb.Studio(books, "Which Chileans wrote?", model=model)

    def act(*action):
        studio.act(*action)
        assert studio.background.wait(30) and not studio.background.error

    act("ask")
    act("", "", {"step-0": "Who is from Chile?", "sql": "SELECT name FROM author WHERE country = 'Chile'"})
    for kind in ("demonstration", "question", "question"):
        act("save", kind)
    assert [example.sql for example in wb.load_dataset("my_questions.json")] == [studio.sql]
    act("ask")
    assert (
        "'Chile'" not in model.requests[-1].prompt.rpartition("# author")[2]
        and "Who is from Chile?" not in model.requests[-1].prompt
    )
    act("ask", "", {"question": "Which Peruvians wrote?"})
    assert "1. Who is from Chile?\nSQL table (column): author (name)\n" in model.requests[-1].prompt
    assert len(studio.answer.demonstrations) == 4


@pytest.fixture
def wide(make_database):
    filler = "".join(f"CREATE TABLE log_{n} (id INT, name TEXT, total_{n} INT, created TEXT);" for n in range(297))
    return make_database(
        f"""BEGIN; {filler}
        CREATE TABLE suppliers (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
        CREATE TABLE link (a INT REFERENCES suppliers, b INT REFERENCES warehouse);
        CREATE TABLE warehouse (id INTEGER PRIMARY KEY, city TEXT); COMMIT"""
    )


@pytest.mark.parametrize("method", ["qdecomp_intercol", "grounded"])
def test_of_300_tables_the_prompt_shows_those_named_and_their_join(wide, method):
    answer = wb.ask("Name each supplier that delivers to warehouses in Oslo.", wide, method, Scripted("SELECT 1"))
    assert set(answer.tables) == {"suppliers", "link", "warehouse"} and "log_" not in answer.prompt
    assert "log_7" in answer.revise([wb.Step("Use the log.", [("log_7", "id")])]).tables


def test_a_follow_up_keeps_its_tables_and_a_vague_question_still_fits(wide):
    chat = wb.Conversation(wide, Scripted("SELECT * FROM log_200"), threshold=0)
    assert 0 < len(chat.say("Anything at all?").tables) <= 12
    assert "log_200" in chat.say("Sort those.").tables


def test_nothing_leaves_for_a_server_before_it_is_shown(books, server, command):
    server.respond = lambda body: (200, chat_chunks("SELECT 1"))
    previewed = command("ask", "--db", books.path, "--model", "openai:any", "--preview", "Who?")
    assert previewed.returncode == 0 and not server.bodies
    wb.ask("Who?", books, model="openai:any")
    sent = "\n\n".join(f"[{each['role']}]\n{each['content']}" for each in server.bodies[0]["messages"])
    assert previewed.stdout == f"This would be sent to {server.url}:\n\n{sent}\n"
