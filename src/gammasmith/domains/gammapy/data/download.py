"""Downloads the public H.E.S.S. release, with its background models, file by file."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from gammasmith.domains.gammapy.data.locate import HESS
from gammasmith.errors import GammasmithError
from gammasmith.settings import public_url
from gammasmith.texts import one_line

URL = f"https://raw.githubusercontent.com/gammapy/gammapy-data/fbafe93/{HESS}"


def checksums() -> dict[str, str]:
    """SHA-256 by file name. The indexes come last, so that half a download is not taken for data."""
    lines = Path(__file__).with_name(f"{HESS}.sha256").read_text().splitlines()
    pairs = [(name, digest) for digest, name in map(str.split, lines)]
    return dict(sorted(pairs, key=lambda pair: ("index" in pair[0], pair[0].startswith("hdu"))))


def download(root: Path, url: str = URL, on_file: Callable[[str], None] = lambda name: None) -> Path:
    """Fetch what `root/hess-dl3-dr1` lacks or holds damaged, and return that folder."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    registry = checksums()
    folder = root.expanduser().absolute() / HESS
    release = pooch.create(folder, url.rstrip("/") + "/", registry=registry, retry_if_failed=1)
    for name in registry:
        try:
            release.fetch(name)
        except ValueError:
            raise GammasmithError(
                f"{name} from {public_url(url)} does not match its checksum and was not kept. "
                "Try again, or name another mirror with --url."
            ) from None
        except OSError as error:
            raise GammasmithError(
                f"Cannot download {name} from {public_url(url)} to {folder}: {one_line(str(error), 120)} "
                "Check the network and run the command again; it keeps what it has."
            ) from None
        on_file(name)
    return folder
