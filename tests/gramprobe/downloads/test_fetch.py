import hashlib
import io
import json
import lzma
import tarfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from datamodules import UserError
from gramprobe.api.suites import paradigms_of
from gramprobe.downloads.catalogue import CATALOGUE, DataSet
from gramprobe.storage.hashing import file_hash
from lightning_app import run
from tests.suite_files import syntaxgym

CONTENT = "Новая книга.\n".encode() * 5000


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves `content` on loopback, and cuts the first `cuts` answers short."""
    state = SimpleNamespace(content=CONTENT, cuts=0, asked=Counter())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked[self.path] += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(state.content)))
            self.end_headers()
            cut = state.asked.total() <= state.cuts
            self.wfile.write(state.content[:1000] if cut else state.content)

    http = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{http.server_port}"
    digest = hashlib.sha256(CONTENT).hexdigest()
    monkeypatch.setitem(
        CATALOGUE, "checked", DataSet("", "a licence", {f"{address}/a.txt": digest})
    )
    monkeypatch.setitem(CATALOGUE, "unchecked", DataSet("", "", {f"{address}/a.txt": None}))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    state.fetch = lambda name: run(["fetch", name, "--out", tmp_path, "--mirror", address])
    yield state
    http.shutdown()
    http.server_close()


@pytest.mark.parametrize("name", ["checked", "unchecked"])
def test_a_cut_connection_is_tried_again_and_a_fetched_set_is_not(server, tmp_path, name):
    server.cuts = 2
    for _ in range(2):
        server.fetch(name)
    assert (tmp_path / name / "a.txt").read_bytes() == CONTENT
    assert server.asked == {f"/{name}/a.txt": 3}


def test_a_connection_that_is_always_cut_leaves_nothing(server, tmp_path):
    server.cuts = 99
    with pytest.raises(UserError, match="Could not download"):
        server.fetch("unchecked")
    assert not (tmp_path / "unchecked").exists()


def test_a_wrong_checksum_leaves_nothing(server, tmp_path, capsys):
    server.content = b"something else"
    with pytest.raises(UserError, match="wrong checksum"):
        server.fetch("checked")
    assert not (tmp_path / "checked").exists()
    assert "Licence: a licence" in capsys.readouterr().err


def tar_of(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def test_archives_are_repacked_into_the_layout(server, tmp_path):
    works = {"r/prose/Blok/а.txt": "Первая строка".encode("cp1251"), "r/prose/Blok/info.csv": b"x"}
    works |= {"r/publicism/Blok/б.txt": "Вторая\r\n".encode(), "r/poems/Blok/в.txt": b"x"}
    server.content = tar_of(works)
    server.fetch("ruslit")
    assert (
        lzma.decompress((tmp_path / "ruslit/Blok.txt.xz").read_bytes()).decode()
        == "Первая строка\nВторая\n"
    )
    server.content = tar_of({"corpus.txt": CONTENT})
    server.fetch("dialogues")
    assert lzma.decompress((tmp_path / "dialogues/movie-dialogues.txt.xz").read_bytes()) == CONTENT
    server.content = tar_of({"g/const/a.ptb": b"(S)", "g/dep/a.conllu": b"", "g/splits.md": b""})
    server.fetch("gum")
    with tarfile.open(tmp_path / "gum/gum-const.tar.xz") as tar:
        assert tar.getnames() == ["const/a.ptb", "splits.md"]


@pytest.mark.parametrize(
    ("name", "member", "content"),
    [
        ("blimp", "data/a.jsonl", '{"sentence_good": "a b", "sentence_bad": "a c", "UID": "a"}'),
        ("zorro", "sentences/babyberta/filler-gap-a.txt", "a c\na b\n"),
        ("clams", "de_evalset/a.txt", "True\ta b\nFalse\ta c\n"),
        ("syntaxgym", "test_suites/json/fgd-a.json", json.dumps(syntaxgym([["ab", "ac"]]))),
        ("multiblimp-eng", None, "sen\twrong_sen\na b\ta c\n"),
    ],
)
def test_a_fetched_suite_is_found_by_its_name(server, tmp_path, monkeypatch, name, member, content):
    monkeypatch.setenv("GRAMPROBE_DATA", str(tmp_path))
    with pytest.raises(UserError, match=f"gramprobe fetch {name}"):
        paradigms_of(name, None)
    members = {f"r/{member}": content.encode(), "r/other/b.txt": b"True\ta\n"}
    server.content = tar_of(members) if member else content.encode()
    server.fetch(name)
    [paradigm] = paradigms_of(name, None)
    assert (paradigm.suite.lower(), len(paradigm.items)) == (name.removesuffix("-eng"), 1)


def test_the_list_shows_every_licence(tmp_path):
    listed = run(["fetch", "--out", tmp_path])["data_sets"]
    assert all(entry["licence"] and not entry["present"] for entry in listed)
    with pytest.raises(UserError, match="Choose from ruslit"):
        run(["fetch", "nope"])


def test_the_known_checksums_are_those_of_the_real_files(real_data):
    for name in ("taiga", "rublimp"):
        for address, digest in CATALOGUE[name].files.items():
            assert file_hash(real_data / name / address.rpartition("/")[2]) == digest
