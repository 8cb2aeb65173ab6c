"""The choice of a device. The cards are pretended, and what would run on one runs on the processor."""

import json

import pytest

import workbench as wb
from tests.models.tiny import PROMPT, saved, torch, transformers
from workbench.models.local import devices, slots, weights
from workbench.models.local.model import LocalModel

pytestmark = pytest.mark.slow

REQUEST = wb.Request(PROMPT, 3)
GB = 10**9


class Cards:
    def __init__(self):
        self.free = []
        self.error = None  # what loading on one raises
        self.loaded_on = []


@pytest.fixture
def cards(monkeypatch):
    cards, plain = Cards(), weights._network

    def network(name, config, precision, watch, device):
        cards.loaded_on.append(str(device))
        if cards.error and device != devices.PROCESSOR:
            raise cards.error
        return plain(name, config, precision, watch, devices.PROCESSOR)

    monkeypatch.setattr(weights, "_network", network)
    monkeypatch.setattr(devices, "_gpus", lambda: [torch.device("cuda", index) for index in range(len(cards.free))])
    monkeypatch.setattr(torch.accelerator, "get_memory_info", lambda device: (cards.free[device.index], 80 * GB))
    monkeypatch.setattr(torch.accelerator, "memory_reserved", lambda device: 0)
    monkeypatch.setattr(torch.accelerator, "memory_allocated", lambda device: 0)
    monkeypatch.setattr(torch.cuda, "get_per_process_memory_fraction", lambda device: 1.0)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    return cards


@pytest.fixture
def folder(tmp_path):
    saved(tmp_path, "smollm3")
    return str(tmp_path)


def notices_of(model):
    """Those after "Loading", for one reply."""
    notices = []
    assert model.complete(REQUEST, wb.Watch(on_notice=notices.append)).completion_tokens
    return [notice for notice in notices if not notice.startswith("Loading")]


@pytest.mark.parametrize(("free", "device"), [([], "cpu"), ([GB], "cuda:0"), ([GB // 10, GB, 2 * GB], "cuda:1")])
def test_the_first_card_with_room_is_taken_without_a_word(cards, folder, free, device):
    cards.free = free
    assert notices_of(LocalModel(folder)) == []
    assert cards.loaded_on == [device]


@pytest.mark.parametrize(("free", "device"), [(4, "cpu"), (6.3, "cpu"), (7.5, "cuda:0")])
def test_the_default_model_needs_a_card_of_8_gb(cards, folder, monkeypatch, free, device):
    transformers.SmolLM3Config(dtype="bfloat16").save_pretrained(folder)
    cards.free = [int(free * GB)]
    monkeypatch.setattr(weights, "_network", lambda *arguments: str(arguments[-1]))
    assert weights.load(folder, "int8", wb.Watch())[0] == device


def test_a_card_with_too_little_memory_gives_way_to_the_processor_in_one_line(cards, folder):
    cards.free = [GB // 10]
    assert notices_of(LocalModel(folder)) == [
        f"{folder} runs on the processor: it needs 0.3 GB, and the GPU has 0.1 GB free."
    ]
    assert cards.loaded_on == ["cpu"]


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), "the GPU ran out of memory"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), "the GPU ran out of memory"),
        (RuntimeError("CUDA error: no kernel image\nMore."), "the GPU failed (CUDA error: no kernel image)"),
    ],
)
def test_a_card_that_fails_at_loading_gives_way_too(cards, folder, error, reason):
    cards.free, cards.error = [GB], error
    assert notices_of(LocalModel(folder)) == [f"{folder} runs on the processor: {reason}."]


def test_a_card_that_cannot_hold_one_reply_gives_way_too(cards, folder, monkeypatch):
    cards.free, model, plain = [GB], LocalModel(folder), slots.Slots.fill
    model.engine(wb.Watch()).device = torch.device("cuda")

    def fill(self, this):
        if cards.loaded_on[-1] != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        plain(self, this)

    monkeypatch.setattr(slots.Slots, "fill", fill)
    assert notices_of(model) == [f"{folder} runs on the processor: the GPU ran out of memory for this prompt."]


@pytest.mark.parametrize(("setting", "device"), [("cpu", "cpu"), ("CUDA", "cuda:0"), ("cuda:1", "cuda:1")])
def test_a_device_can_be_set(cards, folder, monkeypatch, setting, device):
    cards.free = [1, GB, 2 * GB]
    monkeypatch.setenv("WORKBENCH_DEVICE", setting)
    assert notices_of(LocalModel(folder)) == []
    assert cards.loaded_on == [device]


@pytest.mark.parametrize(
    ("setting", "message"), [("cuda", "cannot run on cuda:0.*out of memory"), ("gpu", "finds only cpu, cuda, cuda:0")]
)
def test_a_device_that_is_set_and_cannot_be_used_is_an_error(cards, folder, monkeypatch, setting, message):
    cards.free, cards.error = [GB], torch.OutOfMemoryError("CUDA out of memory.")
    monkeypatch.setenv("WORKBENCH_DEVICE", setting)
    with pytest.raises(wb.WorkbenchError, match=message):
        notices_of(LocalModel(folder))


def test_a_card_without_bfloat16_instructions_does_not_get_float16(cards):
    assert weights.choose_precision("cuda", transformers.Gemma3TextConfig(dtype="bfloat16")) == "bfloat16"


@pytest.fixture
def t5(tmp_path):
    vocabulary = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyz")]
    transformers.T5Tokenizer(vocab=vocabulary).save_pretrained(tmp_path / "t5")
    sizes = {"d_model": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1, "vocab_size": 200}
    transformers.T5Config(decoder_start_token_id=0, **sizes).save_pretrained(tmp_path / "t5")
    return {"base": str(tmp_path / "t5"), "pretrained": False, "batch_size": 1, "steps": 2}


def test_a_training_that_does_not_fit_the_card_runs_on_the_processor(cards, t5, tmp_path):
    cards.free, notices = [1000], []
    wb.finetune("teaching-dialogues", tmp_path / "mine", watch=wb.Watch(on_notice=notices.append), **t5)
    assert notices[-1].startswith("Training in batches of 1 runs on the processor: it needs")
    assert json.loads((tmp_path / "mine/training.json").read_text())["steps"] == 2


def test_a_loss_that_is_not_finite_is_an_error(t5, tmp_path):
    with pytest.raises(wb.ModelError, match="loss is not finite"):
        wb.finetune("teaching-dialogues", tmp_path / "mine", learning_rate=float("inf"), **t5)
