import json
import socket
import subprocess
import sys

import pytest
import transformers

import workbench as wb
from workbench.dialogue.t5_text import t5_target, with_sql_characters

pytestmark = pytest.mark.live
T5 = "google-t5/t5-small"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """T5's vocabulary on a network small enough to train many times."""
    folder = tmp_path_factory.mktemp("tiny")
    transformers.AutoTokenizer.from_pretrained(T5).save_pretrained(folder)
    config = transformers.AutoConfig.from_pretrained(
        T5, d_model=16, d_ff=16, d_kv=8, num_heads=2, num_layers=1, num_decoder_layers=1
    )
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    return str(folder)


def losses(folder):
    return json.loads((folder / "training.json").read_text())["losses"]


def test_t5_small_trains_a_few_steps_and_decodes_under_constraints(tmp_path, make_database):
    name = wb.finetune("teaching-dialogues", tmp_path / "t5", steps=3, batch_size=2, checkpoint_every=3)
    db = make_database("CREATE TABLE dog (name TEXT, age INT); INSERT INTO dog VALUES ('Rex', 3)")
    turn = wb.Conversation(db, name, threshold=0).say("List the names of the dogs.")
    assert turn.prompt == "question: List the names of the dogs. | schema: dog : name , age"
    assert turn.calls[0].text.strip().lower().startswith(("select", "with"))
    assert any(token.overruled for token in turn.calls[0].tokens)
    assert wb.plot_training(name, "absent")._repr_png_()


def test_a_stopped_training_resumes_to_the_same_losses(tiny, tmp_path):
    options = {
        "base": tiny,
        "steps": 6,
        "batch_size": 4,
        "checkpoint_every": 1,
        "pretrained": False,
        "learning_rate": 0.05,
    }
    wb.finetune("teaching-dialogues", tmp_path / "whole", **options)
    watch, steps = wb.Watch(), []
    with pytest.raises(wb.WorkbenchError, match="Stopped"):
        wb.finetune(
            "teaching-dialogues", tmp_path / "parts", watch=watch, on_step=lambda *_: watch.stop.set(), **options
        )
    wb.finetune("teaching-dialogues", tmp_path / "parts", on_step=lambda step, loss: steps.append(step), **options)
    assert steps == [3, 4, 5, 6]
    assert losses(tmp_path / "parts") == losses(tmp_path / "whole")
    assert losses(tmp_path / "whole")[-1][1] < losses(tmp_path / "whole")[0][1]
    with pytest.raises(wb.WorkbenchError, match="another seed"):
        wb.finetune("teaching-dialogues", tmp_path / "parts", seed=1, **options)
    with pytest.raises(wb.WorkbenchError, match="holds something else"):
        wb.finetune("teaching-dialogues", tmp_path, **options)


def test_a_shared_result_names_the_folder_but_not_its_place(tiny, tmp_path, monkeypatch):
    def sweep(model):
        return wb.Sweep("teaching-dialogues", kind="dialogues", model=model, sample=1, constraints=False)

    (run,) = sweep(wb.finetune("teaching-dialogues", tmp_path / "private/mine", base=tiny, steps=1)).run().runs()
    run.export(tmp_path / "shared.json")
    assert "private" not in (tmp_path / "shared.json").read_text()

    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "a colleague"))
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "workbench", "run", "import", "shared.json"], check=True)
    assert sweep("hf:mine").runs()[0].frame().prediction.equals(run.frame().prediction)
    wb.finetune("teaching-dialogues", "mine", base=tiny, steps=1)
    assert sweep("hf:mine").runs() == [None]


def test_two_processes_train_one_model_under_torchrun(tiny, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m workbench"
    options = ["--dataset", "teaching-dialogues", "--base", tiny, "--steps", "2", "--batch-size", "2"]
    subprocess.run([sys.executable, *launch.split(), "finetune", tmp_path / "t5", *options], check=True, timeout=300)
    assert json.loads((tmp_path / "t5/training.json").read_text())["processes"] == 2


def test_gold_queries_survive_the_tokenizer(shared):
    tokenizer = with_sql_characters(transformers.AutoTokenizer.from_pretrained(T5))
    data = wb.load_dataset(shared / "datasets/sparc")
    with_less_than = [example for example in data if "<" in example.sql]
    assert len(with_less_than) > 10
    for example in [*with_less_than, *data[::15]]:
        db = data.database(example.db_id)
        target = t5_target(example.sql, db.schema.names)
        assert tokenizer.decode(tokenizer.encode(target), skip_special_tokens=True) == target
        assert wb.judge(example.sql, target, db).outcome in ("match", "gold_error")
