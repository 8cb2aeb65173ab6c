"""The first use of a hub model, and its use after the repository has changed, against a hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import workbench as wb
from tests.models.tiny import PROMPT, saved, torch, transformers
from workbench.errors import Stopped
from workbench.models.local.model import LocalModel

pytestmark = pytest.mark.slow

NAME = "someone/tiny"


class Handler(BaseHTTPRequestHandler):
    """Serves a folder as a repository, whose commit changes with any file."""

    def do_HEAD(self):
        files = {path.name: path.read_bytes() for path in sorted(self.server.folder.iterdir())}
        commit = hashlib.sha1(b"".join(files.values())).hexdigest()
        if self.path.startswith("/api/"):
            listed = {"id": NAME, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            content = json.dumps([] if "/tree/" in self.path else listed).encode()
        else:
            content = files.get(self.path.rpartition("/")[2])
        self.send_response(404 if content is None else 200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("Content-Length", str(len(content or b"")))
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        else:
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def repository(tmp_path, monkeypatch):
    from huggingface_hub import constants

    network, _ = saved(folder := tmp_path / "repository", "smollm3")
    (folder / "model.safetensors").unlink()
    network.save_pretrained(folder, max_shard_size="300KB")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, address = folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # a client keeps the address that it was made with
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
        yield folder
        server.shutdown()


def use(name=NAME):
    """A reply's probabilities, and the long steps that it took."""
    notices = []
    reply = LocalModel(name, "int8").complete(wb.Request(PROMPT, 3), wb.Watch(on_notice=notices.append))
    return reply.tokens, {notice.split()[0] for notice in notices} & {"Downloading", "Converting"}


def test_the_first_answer_shows_a_bar_for_the_download_and_one_for_the_conversion(repository, capsys):
    capsys.readouterr()
    LocalModel(NAME, "int8").complete(wb.Request(PROMPT, 1), wb.Watch())
    shown = [line.rpartition("\r")[2].partition("|")[0] for line in capsys.readouterr().err.rstrip().split("\n")]
    assert shown[1:] == [f"Downloading {NAME}: 100%", f"Converting {NAME} to 8 bits a weight, once: 100%"]


def test_stop_ends_a_download(repository):
    watch = wb.Watch(on_notice=lambda notice: watch.stop.set() if "█" in notice else None)
    with pytest.raises(Stopped):
        LocalModel(NAME).complete(wb.Request(PROMPT, 1), watch)
    assert "Downloading" in use()[1]


def test_a_commit_to_the_readme_needs_no_download_and_no_conversion(repository, private_home):
    tokens, _ = use()
    for text in ("One.", "Two."):
        (repository / "README.md").write_text(text)
        assert use() == (tokens, set())
    assert len(list(private_home.glob("models/*/finished.json"))) == 1


def test_a_commit_to_the_config_holds_without_a_conversion(repository):
    before, _ = use()
    config = json.loads((repository / "config.json").read_text())
    config["rope_parameters"]["rope_theta"] = 10.0
    (repository / "config.json").write_text(json.dumps(config))
    tokens, steps = use()
    assert not steps
    assert before != tokens == use(str(repository))[0]


def test_new_weights_are_converted(repository):
    use()
    network = transformers.AutoModelForCausalLM.from_pretrained(repository)
    torch.nn.init.normal_(network.model.norm.weight)
    network.save_pretrained(repository, max_shard_size="300KB")
    assert use() == (use(str(repository))[0], {"Downloading", "Converting"})


def test_a_conversion_is_found_under_its_released_name_even_with_the_download_deleted(
    repository, private_home, tmp_path
):
    tokens, _ = use()
    source = [transformers.utils.cached_file(NAME, "config.json"), 1]
    assert (private_home / f"models/tiny-int8-{hashlib.sha256(json.dumps(source).encode()).hexdigest()[:12]}").is_dir()
    shutil.rmtree(tmp_path / "cache")
    assert use() == (tokens, set())
