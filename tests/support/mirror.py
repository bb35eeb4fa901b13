"""A download server on loopback, and the guard that keeps tests away from the real ones."""

import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from huggingface_hub import constants


def stay_offline(monkeypatch, folder: Path):
    """An empty cache, and a mirror that is no address at all. Child processes inherit both."""
    monkeypatch.setenv("TALWEG_DATA", str(folder / "cache"))
    monkeypatch.setenv("TALWEG_CACHE", str(folder / "features"))
    monkeypatch.setenv("TALWEG_MIRROR", (folder / "no-mirror").as_uri())
    use_hub(monkeypatch, folder / "hub")


def use_hub(monkeypatch, cache: Path, address=None):
    """Another cache of pretrained models, and a stand-in for the Hugging Face Hub, or none."""
    settings = {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": address is None}
    for name, value in settings.items():  # the library has read the environment already
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv(name, str(value))
    if address:
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


class Mirror(HTTPServer):
    """Serves `files`. Each answer stops halfway until `flowing` is set."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.asked, self.cuts_short = files, [], False
        self.flowing = threading.Event()
        self.flowing.set()
        self.address = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        """A client that cancels hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2])
        self.server.flowing.wait()
        if not self.server.cuts_short:
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, real_data: Path):
    paths = [*real_data.glob("mnist/*.gz"), *real_data.glob("usps/*.gz")]
    with Mirror({path.name: path.read_bytes() for path in paths}) as mirror:
        monkeypatch.setenv("TALWEG_MIRROR", mirror.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=mirror.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mirror
        finally:
            mirror.flowing.set()
            mirror.shutdown()
            thread.join()


def cached():
    """The names of all files in the cache."""
    return sorted(p.name for p in Path(os.environ["TALWEG_DATA"]).rglob("*") if p.is_file())
