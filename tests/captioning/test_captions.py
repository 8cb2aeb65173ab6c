import json
import sqlite3
from contextlib import closing

import pytest
import sacrebleu
from scipy import stats

import workbench as wb
from tests.fakes import SMALL_MODEL, Scripted, chat_chunks
from workbench.captioning.metrics import MetricModels
from workbench.captioning.refining import refine
from workbench.methods.transcript import Transcript
from workbench.metrics.statistics import fleiss_kappa
from workbench.models import load_model

DATA = wb.load_dataset("teaching")
POOL = wb.load_dataset("teaching", "train")


class Copier:
    """Answers with the nearest demonstration's question."""

    id = "copier"

    def complete(self, request, watch):
        questions = [line for line in request.prompt.splitlines() if line.startswith("Question: ")]
        return wb.Reply(questions[-1].removeprefix("Question:") if questions else " What is it?")


def stages():
    """Three captions, of which the review faults the first and the last, and the two that mend those."""
    first = {"questions": ["a b c", "How many live there?", "Count rows."]}
    reviews = [
        {"needs": "a count", "review": text, "faulted": text != "Good."}
        for text in ("No question.", "Good.", "Of what?")
    ]
    mended = [{"mended": text} for text in ("How many customers live in Denver?", "count rows")]
    return list(map(json.dumps, [first, *reviews, *mended]))


@pytest.mark.parametrize("shots", [0, 2, 4, 8])
def test_the_prompt_shows_the_demonstrations_and_never_the_querys_own_question(shots):
    made = wb.caption(POOL[5].sql + " ;", Scripted(' "Who?"'), shots=shots)
    assert (made.text, len(made.demonstrations), made.prompt.count("\nSQL: ")) == ("Who?", shots, shots + 1)
    assert POOL[5].question not in made.prompt and made.prompt.endswith(f"{POOL[5].sql}\nQuestion:")


def test_a_query_that_cannot_be_parsed_is_captioned_after_bm25s_picks():
    assert wb.caption("SELECT name FROM (", Scripted("Who?")).retriever == "bm25"
    with pytest.raises(wb.WorkbenchError, match="no SQL"):
        wb.caption(" ; ", Scripted("Who?"))


def test_a_chat_model_is_told_its_task(server):
    server.respond = lambda body: (
        200,
        chat_chunks("Sure, here it is:\n\n", "**Question:** Who is there?\n\nIt lists names."),
    )
    assert wb.caption("SELECT name FROM t", "openai:any").text == "Who is there?"
    roles = [each["role"] for each in server.bodies[0]["messages"]]
    assert roles == ["system", "user", "assistant", "user", "assistant", "user"]


def test_explain_back_is_recorded_for_the_bundled_answers(no_live_model):
    answers = [wb.ask(example.question, DATA.database(example.db_id)) for example in DATA]
    answers.append(answers[3].edit([step.question.replace("camping", "footwear") for step in answers[3].steps]))
    assert {wb.caption(answer.sql).source for answer in answers if answer.sql} == {"recorded"}


def test_the_tables_agree_with_sacrebleu_and_scipy(quick_metrics):
    grid = wb.Sweep(kind="captions", model=Copier(), retriever=["random", "ast_kernel"], shots=[0, 2])
    assert list(grid.table()["status"]) == ["not run"] * 3
    _, chance, kernel = (run.frame() for run in grid.run().runs())
    bleu = sacrebleu.corpus_bleu(list(kernel["prediction"]), [[example.question for example in DATA]]).score / 100
    assert grid.table().loc["2 shots, ast_kernel", "bleu"] == round(bleu, 3) > 0
    p_value = stats.ttest_rel(kernel["alignment"], chance["alignment"]).pvalue
    assert grid.table("significance").loc["2 shots, ast_kernel", "alignment vs random"] == pytest.approx(
        p_value, rel=0.05
    )
    assert grid.table("query types").filter(like="queries").iloc[0].sum() == len(DATA)
    assert wb.plot_sweep(grid)._repr_png_()


def test_an_exported_caption_never_quotes_the_benchmark_and_is_restored(quick_metrics, tmp_path):
    run = wb.run_captions(model=Copier())
    run.export(tmp_path / "captions.json")
    assert not any(example.question in (tmp_path / "captions.json").read_text() for example in POOL)
    assert [r.prediction for r in wb.load_run(tmp_path / "captions.json").results] == [
        r.prediction for r in run.results
    ]


def test_an_s2t_set_is_scored_on_four_references_after_its_own_training_set(quick_metrics, shared, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATASETS", str(shared / "datasets"))
    refined = wb.load_dataset("cosql-s2t")
    run = wb.run_captions(refined, sample=1, model=Scripted("?"))
    (result,) = wb.run_captions(
        refined, sample=1, model=Scripted(refined[run.results[0].index].captions[1]), seed=1
    ).results
    assert result.verdicts["bleu"] == 1 > result.verdicts["bleu_one"]
    assert (run.settings["pool"]["dataset"], len(wb.load_dataset("cosql", "train_goals"))) == ("cosql", 2159)


def test_the_loop_retries_with_the_reason_keeps_the_best_and_checks_the_round_trip(quick_metrics, tmp_path):
    (tmp_path / "one.csv").write_text(f"question,sql,db\n{DATA[0].question},{DATA[0].sql},outdoor_shop\n")
    first, *later = stages()
    trips = DATA[0].sql, "SELECT 0", "no idea"
    model = Scripted('{"questions": ["only one"]}', f"```json\n{first}\n```", *later, *trips)
    built = wb.CaptionSet.build(tmp_path / "one.csv", model=model)
    assert '"questions" was not a list of 3 texts' in model.requests[1].prompt
    assert not any(DATA[0].question in request.prompt for request in model.requests[:7])
    assert model.requests[6].prompt.endswith("Faulty question: Count rows.\nReview: Of what?\nJSON:")
    assert built.kept(0)[:2] == [DATA[0].question, "How many live there?"]
    refined = built.frame().query("stage == 'refined'")
    assert refined[["faulted", "copy"]].to_numpy().tolist() == [[True, False], [False, True], [True, True]]
    assert built.run.results[0].verdicts == {"round_trip": 0.3333}
    scores = built.stages().loc["alignment"]
    assert scores["gain"] == pytest.approx(scores["refined"] - scores["initial"], abs=0.002) and scores["gain"] > 0
    assert len(wb.CaptionSet.build(tmp_path / "one.csv", model=model).frame()) == 6 and len(model.requests) == 10

    built.save(tmp_path / "s2t.json")
    assert json.loads((tmp_path / "s2t.json").read_text())[0].keys() > {
        "init",
        "feedback",
        "final",
        "query",
        "original_utterance",
    }
    assert list(wb.load_dataset(tmp_path / "s2t.json")[0].captions) == built.kept(0)


def test_a_query_without_a_usable_reply_is_a_failure_that_resumes(quick_metrics):
    failed = wb.CaptionSet.build(sample=1, model=Scripted("[]"), round_trip=False).run
    assert "No usable captions" in next(iter(failed.failures.values()))
    assert wb.CaptionSet.build(sample=1, model=Scripted(*stages()), round_trip=False).run.complete


@pytest.mark.parametrize(
    ("review", "problem"),
    [
        ('{"needs": "one", "review": "Fine.", "faulted": "no"}', '"faulted" was not true or false'),
        ('{"needs": "one", "review": " ", "faulted": false}', '"review" was not a text'),
        ('{"needs": "one", "review": "Fine.", "faulted": fal', "it was not a complete JSON object"),
    ],
)
def test_a_review_outside_the_layout_is_asked_for_again_with_the_reason(review, problem):
    first, *later = stages()
    model = Scripted(first, review, *later)
    assert refine("SELECT 1", Transcript(model, wb.Watch())).faulted == [True, False, True]
    assert model.requests[2].prompt.endswith(f"rejected, because {problem}.\nJSON:")


def test_fleiss_kappa_on_the_worked_example_of_its_wikipedia_article():
    counts = [[0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]]
    counts += [[7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]]
    labels = [[label for label, count in zip("abcde", row, strict=True) for _ in range(count)] for row in counts]
    assert fleiss_kappa(labels) == pytest.approx(0.210, abs=0.0005)


def test_ratings_are_kept_for_each_rater_in_a_store_of_the_format_before(private_home):
    run = wb.run_questions(sample=1, model=Scripted("SELECT 1"))
    with closing(sqlite3.connect(private_home / "runs.sqlite")) as store:
        store.executescript(
            "DROP TABLE rating; DROP TABLE diagnosis; "
            "ALTER TABLE run DROP name; ALTER TABLE run DROP version; PRAGMA user_version = 2"
        )
    captions = wb.CaptionSet("teaching-train-30/caption-set-3b")
    first, second, third = (result.index for result in captions.run.results[:3])
    for rater in ("one", "two"):
        captions.rate(first, rater, "full consistency")
        captions.rate(second, rater, "SQL inconsistency")
    captions.rate(third, "one", "full consistency")
    assert wb.CaptionSet("teaching-train-30/caption-set-3b").agreement() == (2, 2, 1.0)
    assert wb.load_run(run.id).results == run.results
    with pytest.raises(wb.WorkbenchError, match="not a point of the scale"):
        captions.rate(first, "one", "fine")


@pytest.mark.live
def test_real_metric_models_prefer_a_paraphrase():
    references = ["How many dogs are there?", "Which city has the most customers?"]
    small = MetricModels(similarity_2=MetricModels.similarity_1)
    for scores in small.against_each("What is the number of dogs?", references).values():
        assert scores[0] > 0.5 > scores[1]


@pytest.mark.live
def test_a_small_local_model_is_held_to_the_schema():
    model = Transcript(load_model(f"hf:{SMALL_MODEL}"), wb.Watch())
    made = refine("SELECT name FROM teacher", model)
    asked = [["questions"], *[["needs", "review", "faulted"]] * 3, *[["mended"]] * sum(made.faulted)]
    assert [list(json.loads(call.reply.text)) for call in model.trace.calls] == asked
