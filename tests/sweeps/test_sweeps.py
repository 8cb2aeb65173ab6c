import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import workbench as wb
from tests.fakes import Scripted as InTurn
from tests.fakes import chat_chunks
from tests.runs.scripted import DATA, Scripted
from workbench.models import SMALL_MODEL

POOL = {example.question: example.hardness for example in wb.load_dataset("teaching", "train")}


def refuse(index):
    raise wb.ModelError("The server is asleep.")


@pytest.mark.parametrize(
    ("selection", "levels"), [("G1", "easy medium hard extra"), ("G2", "hard extra"), ("G3", "extra")]
)
def test_demonstrations_are_drawn_evenly_from_their_levels(selection, levels):
    db = wb.load_dataset("teaching", "train").database("vet_clinic")

    def drawn(seed):
        return wb.ask("Who?", db, model=InTurn("SELECT 1"), shots=8, seed=seed, selection=selection).demonstrations

    assert sorted(POOL[each.question] for each in drawn(0)) == sorted(levels.split() * (8 // len(levels.split())))
    assert all(each.db.name != "vet_clinic" for each in drawn(0))
    assert drawn(0) == drawn(0) != drawn(1)


def test_a_sweep_estimates_runs_each_combination_once_and_averages_seeds():
    model = Scripted()
    sweep = wb.Sweep(model=model, sample=6, method=["standard", "qdecomp"], seed=range(2))
    estimate = sweep.estimate()
    assert (estimate.examples, estimate.calls, estimate.is_timed, model.asked) == (24, 24, False, [])
    assert list(sweep.table()["status"]) == ["not run"] * 2

    progress = []
    table = sweep.run(3, on_progress=progress.append).table()
    characters = sum(len(result.prompt) for run in sweep.runs() for result in run.results)
    assert estimate.prompt_tokens == pytest.approx(characters / 3.3, rel=0.05)
    assert progress[-1] == (24, 0, 24) and len(model.asked) == 24
    expected = 100 * sum(index % 2 == 0 for index in set(model.asked)) / 6
    assert table.loc["qdecomp", ["status", "sets", "ts", "ts sd"]].tolist() == ["done", 2, round(expected, 1), 0]
    assert sweep.run().estimate().examples == 0 and len(model.asked) == 24
    assert wb.run_questions(model=model, sample=6, method="standard").id == sweep.runs()[0].id
    assert (sweep + wb.Sweep(model=model, sample=7)).estimate().is_timed


def test_the_budget_is_kept_and_a_second_call_goes_on():
    sweep, notices = wb.Sweep(model=Scripted(), seed=[0, 1]), []
    first, second = sweep.run(4, token_budget=2000, watch=wb.Watch(on_notice=notices.append)).runs()
    assert 1800 < sum(result.prompt_tokens + result.completion_tokens for result in first.results) <= 2050
    assert second is None and "budget is spent" in notices[0]
    assert list(sweep.table()["status"]) == ["unfinished"]
    assert all(run.complete for run in sweep.run(4).runs())


def test_a_users_method_gets_further_with_each_budget():
    def mine(task, model):
        return wb.extract_sql(model(task.question).text)

    sweep = wb.Sweep(model=InTurn(wb.Reply("SELECT 1", prompt_tokens=900, completion_tokens=100)), method=mine)
    assert [len(sweep.run(token_budget=2500).runs()[0].results) for _ in range(2)] == [2, 4]


def test_a_budget_below_one_example_says_so():
    notices = []
    sweep = wb.Sweep(model=Scripted(), sample=2).run(token_budget=10, watch=wb.Watch(on_notice=notices.append))
    assert notices[0].startswith("The token budget of 10 is too small: one example needs about")
    assert notices[0] in repr(sweep)


def test_a_sweep_whose_every_call_fails_says_why():
    sweep = wb.Sweep(model=Scripted(refuse), sample=2).run()
    assert "Every call failed, so there is no result. The server is asleep." in repr(sweep)
    assert "The server is asleep." in repr(sweep.table())


def test_calls_keep_to_their_rate():
    times = []
    wb.Sweep(model=Scripted(lambda index: times.append(time.monotonic())), sample=6).run(6, calls_per_minute=300)
    assert times[-1] - times[0] > 0.5


def test_stop_keeps_what_is_finished():
    watch = wb.Watch()
    model = Scripted(lambda index: index == 3 and watch.stop.set())
    first, second = wb.Sweep(model=model, seed=[0, 1]).run(watch=watch).runs()
    assert len(first.results) == 4 and second is None


def test_many_calls_at_once_to_a_server_that_often_fails_lose_nothing(server):
    lock, calls = threading.Lock(), []

    def respond(body):
        with lock:
            calls.append(body)
            status = (429, 500)[len(calls) % 2] if len(calls) % 5 == 0 else 200
        return status, chat_chunks("SELECT 1") if status == 200 else {"error": {"message": "busy"}}

    server.respond = respond
    runs = wb.Sweep(model="openai:any", method="standard", seed=[0, 1]).run(32).runs()
    assert [(len(run.results), run.failures) for run in runs] == [(24, {})] * 2 and len(calls) > 48


@pytest.mark.slow
def test_a_dask_cluster_finishes_a_sweep_and_its_scoring_though_a_worker_is_killed(server, command):
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        pids = list(client.run(os.getpid).values())
        first_time = threading.Semaphore()

        def respond(body):
            if len(server.bodies) > 8 and first_time.acquire(blocking=False):
                os.kill(pids[0], signal.SIGKILL)
            question = body["messages"][-1]["content"].rpartition("### Question: ")[2].strip()
            return 200, chat_chunks(next(example.sql for example in DATA if example.question == question))

        server.respond = respond
        (run,) = wb.Sweep(model="openai:any", method="standard").run(4, executor=client.get_executor()).runs()
        assert run.complete and all(result.verdicts["ts"] for result in run.results)
        assert len(set(pids)) == 2 and pids[0] not in client.run(os.getpid).values()
        notebook = {"__name__": "__main__", "LIMIT": 7}
        exec("import os\ndef mine(task, model): return f'SELECT {LIMIT}, {os.getpid()}'", notebook)
        own = wb.Sweep(sample=2, method=notebook["mine"], metrics=lambda example, prediction, db: int(prediction[7]))
        (first, _) = own.run(2, executor=client.get_executor()).runs()[0].results
        assert first.verdicts["lambda"] == 7 and int(first.prediction[10:]) in client.run(os.getpid).values()
        asked = ["--dataset", "teaching", "--sample", 2, "--method", "standard", "--seed", 1, "--model", "openai:any"]
        assert "2 of 2 done" in command("run", *asked, "--scheduler", cluster.scheduler_address).stdout
        predictions = [example.sql for example in DATA[:12]] + ["SELECT 1"] * 12
        assert wb.score(DATA, predictions, executor=client.get_executor()).equals(wb.score(DATA, predictions))


def test_a_model_that_cannot_travel_is_refused():
    model = Scripted(threading.Lock())
    with ThreadPoolExecutor() as executor, pytest.raises(wb.WorkbenchError, match="another process"):
        wb.Sweep(model=model).run(executor=executor)


def test_shipped_results_show_without_their_data_beside_the_published_figures():
    sweep = wb.Sweep("spider", sample=100, model=SMALL_MODEL, method=["standard", "cot"])
    sweep += wb.Sweep("yelp", method="standard")
    table = sweep.table()
    assert list(table["status"]) == ["done", "done", "not run"]
    assert list(table["published ts"]) == [63.2, 56.8, 45.31] and list(table["published shots"]) == [8, 8, 4]
    assert all(wb.plot_sweep(sweep, view)._repr_png_() for view in ("accuracy", "hardness", "components", "cost"))
    with pytest.raises(wb.WorkbenchError, match="workbench data download yelp"):
        sweep.run()
    full = wb.Sweep("spider", sample=100, full_protocol=True)
    assert [(c.named["shots"], c.named["seed"], c.sample, c.described["pool"]) for c in full.cells] == [
        (8, s, None, "spider") for s in range(5)
    ]
    assert list(full.table()["status"]) == ["not run"]


def test_rows_and_runs_are_named_by_the_switches_that_were_changed():
    changes = [{}, {"repair": False}, {"retrieval": True, "values": False, "columns": True}]
    switched = wb.Sweep(method="grounded", switches=changes)
    assert list(switched.table().index) == ["usual switches", "without repair", "with retrieval, without values"]
    assert list(wb.Sweep(method=["cot", "grounded"]).table().index) == ["cot", "grounded"]
    assert wb.load_run("spider-40/grounded-without-repair-3b").title.endswith("sample 40, without repair")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": ["cot", "magic"]}, "not a method"),
        ({"shot": 1}, "not a setting"),
        ({"seed": []}, "empty"),
        ({"seed": range(10**9)}, "limit"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(settings, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.Sweep(**settings)


def test_a_finished_run_follows_its_data_set_to_another_folder(tmp_path):
    shutil.copytree(DATA.path.parent, tmp_path / "here/mine")
    wb.Sweep(tmp_path / "here/mine", model=Scripted(), sample=1).run()
    (tmp_path / "here").rename(tmp_path / "there")
    (run,) = wb.Sweep(tmp_path / "there/mine", model=Scripted(), sample=1).runs()
    assert run.dataset().path.is_relative_to(tmp_path / "there")


def test_the_command_estimates_and_sweeps(command, tmp_path):
    sweep = ["run", "--dataset", "teaching", "--sample", "4", "--vary", "method=standard, cot"]
    assert command(*sweep, "--estimate").stdout.startswith("8 examples: about 8 calls")
    assert command(*sweep, "--out", tmp_path).stdout.count("4 of 4 done") == 2 == len(list(tmp_path.glob("*.json")))


def test_a_setting_on_the_command_line_is_a_word_or_json(command):
    estimate = ["run", "--kind", "dialogues", "--dataset", "teaching-dialogues", "--estimate", "--set"]
    word, quoted, other = (command(*estimate, f"context={value}") for value in ("none", '"none"', "state"))
    assert word.stdout == quoted.stdout != other.stdout
    assert "a word or JSON" in command(*estimate, 'switches={"repair"').stderr


def test_a_table_puts_our_figures_first_and_lines_up_its_decimals():
    table = wb.Sweep("spider-realistic", sample=40, model=SMALL_MODEL, method=["standard", "qdecomp_intercol"]).table()
    assert list(table["status"]) == ["not run", "done"]
    assert list(table).index("ts") < list(table).index("published ts")
    shown = table.assign(mixed=[7.0, 2.25], p=[1e-9, 0.5])._repr_html_()
    assert all(f"<td>{text}</td>" in shown for text in ("7.00", "2.25", "&lt;0.0001", "0.5000", "40", ""))
