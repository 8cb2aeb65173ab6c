import json
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import workbench as wb
from workbench.datasets import catalog, download
from workbench.datasets.releases import release_of

TEACHING = wb.load_dataset("teaching")


@pytest.fixture
def archive(tmp_path):
    """The teaching set, zipped as Spider is."""
    shutil.copytree(TEACHING.path.parent, tmp_path / "spider_data")
    shutil.make_archive(tmp_path / "spider", "zip", tmp_path, "spider_data")
    with zipfile.ZipFile(tmp_path / "spider.zip", "a") as opened:
        opened.writestr("__MACOSX/dev.json", "junk")
    return tmp_path / "spider.zip"


@pytest.fixture
def site(archive):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_zip_is_downloaded_with_progress_and_then_listed(site, command):
    assert "spider            missing" in command("data").stdout
    result = command("data", "download", "spider", "--url", f"{site}/spider.zip")
    assert result.returncode == 0 and "100%" in result.stderr
    assert wb.load_dataset("spider").fingerprint == TEACHING.fingerprint
    assert "spider            dev, train (24 in dev)" in command("data", "list").stdout
    assert "already here" in command("data", "download", "spider", "--url", f"{site}/spider.zip").stdout


def test_loose_files_are_downloaded_and_use_spiders_databases(site, archive, monkeypatch):
    monkeypatch.setitem(download.SOURCES, "spider-realistic", {"spider-realistic.json": f"{site}/spider_data/dev.json"})
    download.download("spider-realistic")
    assert "2 absent" in wb.load_dataset("spider-realistic").notice
    download.add_zip("spider", archive)
    assert not wb.load_dataset("spider-realistic").notice


@pytest.mark.parametrize(("file", "message"), [("gone.zip", "404"), ("spider_data/README.md", "cannot be unpacked")])
def test_a_failed_download_leaves_nothing(site, file, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        download.download("spider", f"{site}/{file}")
    assert not list(catalog.downloads_folder().iterdir())


@pytest.mark.parametrize(
    ("name", "message"), [("cosql", "no sql_state"), ("sparc", "another data set"), ("x", "Choose")]
)
def test_the_wrong_zip_is_refused_in_one_line(archive, command, name, message):
    result = command("data", "add", name, archive)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1


def test_a_zip_past_the_size_limit_is_not_unpacked(archive, monkeypatch):
    monkeypatch.setattr(download, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(wb.WorkbenchError, match="the limit is"):
        download.add_zip("spider", archive)


def test_birds_zip_of_databases_inside_its_zip(tmp_path):
    shutil.copytree(TEACHING.path.parent / "database", tmp_path / "dev_databases")
    inner = shutil.make_archive(tmp_path / "dev_databases", "zip", tmp_path, "dev_databases")
    with zipfile.ZipFile(tmp_path / "bird.zip", "w") as opened:
        opened.write(inner, "dev_2024/dev_databases.zip")
        opened.write(TEACHING.path, "dev_2024/dev.json")
    download.add_zip("bird", tmp_path / "bird.zip")
    assert not wb.load_dataset("bird").notice


def test_test_suites_are_unpacked_by_database(archive):
    download.add_zip("test-suites", archive)
    assert (catalog.test_suites_folder() / "outdoor_shop/outdoor_shop.sqlite").is_file()


def birds(ids):
    record = {"db_id": "outdoor_shop", "evidence": "", "SQL": "SELECT 1", "difficulty": "simple"}
    return json.dumps([{"question_id": number, "question": f"Question {number}?", **record} for number in ids])


SUPERSEDED = birds([*range(119), *range(121, 500), 137, 138])


def birds_zip(path, file, content, databases):
    with zipfile.ZipFile(path, "w") as opened:
        opened.writestr(f"set/{file}", content)
        opened.write(TEACHING.database_paths["outdoor_shop"], f"set/{databases}/outdoor_shop/outdoor_shop.sqlite")
    return path


def test_mini_dev_comes_with_the_hubs_questions_and_says_which_release_it_is(site, tmp_path, monkeypatch, command):
    package = birds_zip(tmp_path / "package.zip", catalog.MINI_DEV_FILE, SUPERSEDED, "dev_databases")
    assert "release of 2024" in command("data", "add", "bird-mini-dev", package).stdout
    assert (
        "bird-mini-dev --again" in command("data", "download", "bird-mini-dev", "--url", f"{site}/package.zip").stdout
    )

    (tmp_path / "hub.json").write_text(birds(range(500)))
    served = {"archive.zip": f"{site}/package.zip", catalog.MINI_DEV_FILE: f"{site}/hub.json"}
    monkeypatch.setitem(download.SOURCES, "bird-mini-dev", {name: served[name] for name in download.SOURCES["bird"]})
    download.download("bird-mini-dev")
    data = wb.load_dataset("bird-mini-dev")
    assert [example.question for example in data.runnable] == [f"Question {number}?" for number in range(500)]
    assert "current release" in command("data").stdout


def test_the_real_file_of_2024_is_known_as_that(shared):
    assert "superseded" in release_of(wb.load_dataset(shared / "datasets/bird-mini-dev"))


def test_a_changed_mini_dev_is_no_release(tmp_path):
    (tmp_path / catalog.MINI_DEV_FILE).write_text(birds(range(170)))
    assert "no known release" in release_of(wb.load_dataset(tmp_path))


def test_the_advice_for_birds_training_set_fetches_it(site, tmp_path, command):
    download.add_zip("bird", birds_zip(tmp_path / "dev.zip", catalog.MINI_DEV_FILE, SUPERSEDED, "dev_databases"))
    with pytest.raises(wb.WorkbenchError, match="workbench data download") as error:
        wb.load_dataset("bird", "train")
    advised = str(error.value).split("`")[1].split()[1:]
    assert download.SOURCES[advised[-1]]["archive.zip"].endswith("/train.zip")
    birds_zip(tmp_path / "train.zip", "train.json", birds(range(3)), "train_databases")
    command(*advised, "--url", f"{site}/train.zip")
    assert len(wb.load_dataset("bird", "train").runnable) == 3


def test_spider2_comes_as_a_repository_and_a_zip_of_databases(site, tmp_path, monkeypatch):
    task = {"instance_id": "local001", "db": "shop", "question": "?", "external_knowledge": None}
    with zipfile.ZipFile(tmp_path / "repository.zip", "w") as opened:
        opened.writestr("Spider2-main/spider2-lite/spider2-lite.jsonl", json.dumps(task))
    with zipfile.ZipFile(tmp_path / "local.zip", "w") as opened:
        opened.write(TEACHING.database_paths["outdoor_shop"], "shop.sqlite")
    served = {"archive.zip": f"{site}/repository.zip", "databases.zip": f"{site}/local.zip"}
    monkeypatch.setitem(download.SOURCES, catalog.SPIDER2, {n: served[n] for n in download.SOURCES[catalog.SPIDER2]})
    download.download("spider2-lite")
    assert len(wb.load_dataset("spider2-lite").runnable) == 1
