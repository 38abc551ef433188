import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import gammasmith
from gammasmith.domains.gammapy.data.describe import describe
from gammasmith.domains.gammapy.data.download import download
from gammasmith.domains.gammapy.data.inventory import take_inventory
from gammasmith.domains.gammapy.data.locate import find_data
from gammasmith.errors import GammasmithError


def test_describe_groups_runs_by_position(hess, cli):
    (store,) = cli("data", "describe", hess, "--json").json["stores"]
    sources = {source["name"]: source for source in store["sources"]}
    assert (store["n_runs"], store["irf_kind"], store["simulated"]) == (105, "full-enclosure", False)
    assert len(sources["MSH 15-52"]["runs"]) == 20
    assert sources["MSH 15-52"]["livetime_h"] == pytest.approx(8.325, rel=1e-3)


def test_describe_fills_a_sparse_index_from_the_events(gammapy_data):
    (store,) = describe(take_inventory(gammapy_data / "magic"))["stores"]
    assert (store["folder"], store["irf_kind"]) == ("rad_max/data", "point-like")
    assert store["livetime_h"] == pytest.approx(0.655, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["magic/rad_max/data", "cta-1dc/index/gps", "loose"])
def test_livetime_from_any_layout(gammapy_data, tmp_path, folder):
    data, source, hours = gammapy_data / folder, "the Crab", 0.655
    if folder == "loose":
        data, hours = tmp_path / "loose", 0.8736
        data.mkdir()
        for file in gammapy_data.glob("hess-dl3-dr1/data/*02352[36]*"):
            shutil.copy(file, data)
    elif "cta" in folder:
        source, hours = "Sgr A*", 3 * 1764 / 3600  # the fourth run points elsewhere
    result = gammasmith.ask(f"Livetime on {source}", data=data)
    assert result.status == "passed", result.message
    assert result.results["livetime"].value == pytest.approx(hours, abs=0.005)


def test_a_damaged_index_is_named(tmp_path):
    (tmp_path / "hdu-index.fits.gz").write_bytes(b"not FITS")
    with pytest.raises(GammasmithError, match=r"hdu-index\.fits\.gz.*Restore"):
        take_inventory(tmp_path)


@pytest.fixture
def mirror(hess, tmp_path):
    folder = tmp_path / "mirror"
    shutil.copytree(hess, folder, copy_function=os.symlink)
    folder.chmod(0o755)
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", folder, asked
        http.shutdown()


def test_download_is_verified_resumed_and_found(mirror, cli, monkeypatch):
    url, _, asked = mirror
    monkeypatch.delenv("GAMMAPY_DATA")
    assert cli("data", "download", "--url", url, "--json").json["files"] == 109
    folder = find_data(None)
    assert len(take_inventory(folder).stores[0].runs) == 105
    (folder / "obs-index.fits.gz").write_bytes(b"damaged")
    asked.clear()
    download(folder.parent, url)
    assert asked == ["/obs-index.fits.gz"]


def test_a_file_with_a_wrong_checksum_is_not_kept(mirror, tmp_path):
    url, folder, _ = mirror
    (folder / "README.md").unlink()
    (folder / "README.md").write_text("tampered")
    with pytest.raises(GammasmithError, match="checksum"):
        download(tmp_path / "out", url)
    assert not list((tmp_path / "out").rglob("README.md"))
