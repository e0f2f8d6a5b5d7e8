import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from gramprobe.errors import UserError
from gramprobe.models.loading import load_model


@pytest.fixture(autouse=True)
def empty_hub_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))


def test_being_offline_is_not_blamed_on_the_model():
    with pytest.raises(UserError, match=r"can't be reached \(HF_HUB_OFFLINE is set\)"):
        load_model("someone/some-model")


@pytest.mark.parametrize(
    ("code", "message"), [("GatedRepo", "it is gated"), ("RepoNotFound", "no such name")]
)
def test_the_hubs_refusal_is_explained(monkeypatch, code, message):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        try:
            with pytest.raises(UserError, match=message):
                load_model("someone/some-model")
        finally:
            server.shutdown()
