import hashlib
import shutil
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from conftest import run_sh, write
from rehear.errors import UserError
from rehear.stages.download import _unpack

RECIPE = """
downloads: downloads.tsv
speech: {train: {path: speech/train}, dev: {path: speech/dev}}
train: train
dev: dev
text: {notes: {paths: text/*.txt}}
"""


@pytest.fixture
def server(tmp_path):
    """A server on this machine, and a recipe that downloads from it."""
    served = tmp_path / "served"
    files = {"text/notes.txt": write(served / "notes.txt", "hello\n")}
    for name in ("train", "dev"):
        write(tmp_path / name / "speech" / name / "wav.scp", "a a.wav\n")
        shutil.make_archive(served / name, "gztar", tmp_path / name)
        files[f"speech/{name}"] = served / f"{name}.tar.gz"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    rows = [
        f"{path}\tsha256:{hashlib.sha256(file.read_bytes()).hexdigest()}\thttp://127.0.0.1:{server.server_port}/{file.name}"
        for path, file in files.items()
    ]
    write(tmp_path / "recipe/downloads.tsv", "\n".join(["path\tchecksum\turl", *rows]))
    write(tmp_path / "recipe/recipe.yaml", RECIPE)
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def stage_0(tmp_path, *flags, ok=True):
    arguments = ["--recipe", tmp_path / "recipe", "--workdir", tmp_path / "work", "--stop_stage", "0", *flags]
    return run_sh(*arguments, ok=ok, env={"no_proxy": "127.0.0.1"}).stderr


def test_files_are_fetched_and_unpacked_once(server, tmp_path):
    stage_0(tmp_path)
    assert (tmp_path / "work/downloads/speech/dev/wav.scp").read_text() == "a a.wav\n"
    assert (tmp_path / "work/downloads/text/notes.txt").read_text() == "hello\n"
    stop(server)
    assert "stage 0 (download): skipped" in stage_0(tmp_path)


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    write(tmp_path / "served/notes.txt", "changed\n")
    assert "does not match its checksum" in stage_0(tmp_path, ok=False)
    assert not list((tmp_path / "work/downloads/text").iterdir())


def test_offline_the_message_names_the_way_out(server, tmp_path):
    stop(server)
    assert "no connection. If you are offline, pass --corpus" in stage_0(tmp_path, ok=False)


def test_a_corpus_stands_in_for_the_download_and_is_remembered(server, tmp_path):
    stop(server)
    for name in ("train", "dev"):
        shutil.copytree(tmp_path / name, tmp_path / "corpus", dirs_exist_ok=True)
    assert "corpus/text/*.txt: not found" in stage_0(tmp_path, "--corpus", tmp_path / "corpus", ok=False)
    write(tmp_path / "corpus/text/notes.txt.xz", "")
    stage_0(tmp_path, "--corpus", tmp_path / "corpus")
    assert "skipped" in stage_0(tmp_path)


@pytest.mark.parametrize("name", ["../escaped", "out/escaped"])
def test_an_archive_unpacks_only_inside_its_folder(tmp_path, name):
    link = tarfile.TarInfo("out")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "bad.tar.gz", "w:gz") as archive:
        if name.startswith("out"):
            archive.addfile(link)
        archive.addfile(tarfile.TarInfo(name))
    (tmp_path / "downloads").mkdir()
    with pytest.raises(UserError, match="cannot be unpacked"):
        _unpack(tmp_path / "bad.tar.gz", "speech", tmp_path / "downloads")
    assert not list(tmp_path.rglob("escaped"))
