import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import toy_library

from gammasmith.knowledge import open_library
from gammasmith.llm import Model
from gammasmith.runs import RunFolder
from gammasmith.settings import load_settings


@pytest.fixture(scope="session")
def toy_python(tmp_path_factory):
    return toy_library.install(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def package_index():
    """A package index on loopback. Under /altered, the archive does not match its checksum."""
    archive = toy_library.source_distribution()
    link = f"../../bakery-1.0.tar.gz#sha256={hashlib.sha256(archive).hexdigest()}"
    page = f'<a href="bakery-0.9.tar.gz">old</a> <a href="{link}">new</a>'.encode()
    pages = {"/simple/bakery/": page, "/bakery-1.0.tar.gz": archive}
    pages |= {"/altered/simple/bakery/": page, "/altered/bakery-1.0.tar.gz": archive + b"x"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.asked.append(self.path)
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *args):
            pass

    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    http.asked, http.url = [], f"http://127.0.0.1:{http.server_port}"
    threading.Thread(target=http.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield http
    http.shutdown()
    http.server_close()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch, package_index):
    monkeypatch.setenv("GAMMASMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_INDEX_URL", f"{package_index.url}/simple")
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def open_toy(tmp_path_factory, toy_python, package_index):
    """Opens the made-up package from one shared cache, and without the embedding model."""
    cache = tmp_path_factory.mktemp("cache")

    def opened(*off, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GAMMASMITH_CACHE", str(cache))
            patch.setenv("PIP_INDEX_URL", f"{package_index.url}/simple")
            return open_library("bakery", toy_python, off=frozenset({"dense", *off}), **options)

    return opened


@pytest.fixture(scope="session")
def toy(open_toy):
    return open_toy()


@pytest.fixture
def model(server, tmp_path):
    settings = load_settings(**server.options)
    return Model(settings, RunFolder(tmp_path / "run", settings))
