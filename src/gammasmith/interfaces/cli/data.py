"""`data describe` and `data download`."""

from pathlib import Path
from typing import Annotated

import typer

from gammasmith.errors import GammasmithError
from gammasmith.interfaces.cli import options as o

app = typer.Typer(help="Describe a data folder, or download public data.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def describe(
    folder: Annotated[Path | None, typer.Argument(help="Default: the folder that `ask` would use.")] = None,
    data: o.Data = None,
    json: o.Json = False,
) -> None:
    """List the sources, runs, livetime and kind of IRFs in a GADF folder.

    Example: gammasmith data describe $GAMMAPY_DATA/hess-dl3-dr1
    """
    from gammasmith.domains.gammapy.data.describe import describe as describe_inventory
    from gammasmith.domains.gammapy.data.inventory import take_inventory
    from gammasmith.domains.gammapy.data.locate import find_data
    from gammasmith.interfaces.cli.display import print_json, print_table
    from gammasmith.settings import load_settings
    from gammasmith.texts import count, listing

    path = find_data(load_settings(data=folder or data).data)
    if path is None:
        raise GammasmithError("No data folder is set. Name one, or run `gammasmith data download`.")
    facts = describe_inventory(take_inventory(path))
    if not facts["stores"] and not facts["other_files"]:
        raise GammasmithError(f"{path} holds no files. Name the folder with hdu-index.fits.gz.")
    if json:
        print_json(facts)
        return

    def hours(livetime: float | None) -> str:
        return "unknown" if livetime is None else f"{livetime:.2f} h"

    for store in facts["stores"]:
        origin = f"{store['telescope']}{' (simulated)' if store['simulated'] else ''}"
        title = f"{path / store['folder']}: {origin}, {count(store['n_runs'], 'run')}, {hours(store['livetime_h'])}"
        rows = [
            (
                s["name"],
                s["pointing_ra"],
                s["pointing_dec"],
                len(s["runs"]),
                hours(s["livetime_h"]),
                listing(s["runs"], 6),
            )
            for s in store["sources"]
        ]
        print_table(
            rows,
            ("Source", "RA", "Dec", "Runs", "Livetime", "Run numbers"),
            f"{title}, {store['irf_kind'] or 'no'} IRFs",
        )
    if not facts["stores"]:
        print(f"{path} holds no observations in GADF format.")
    if facts["other_files"]:
        print_table([(listing(facts["other_files"]),)], title=f"Other files ({facts['n_other_files']})")


@app.command()
def download(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: where `ask` finds it unasked.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A mirror of hess-dl3-dr1.")] = None,
    json: o.Json = False,
) -> None:
    """Download the public H.E.S.S. release (60 MB), and verify its checksums.

    Example: gammasmith data download
    """
    from rich.progress import Progress

    from gammasmith.domains.gammapy.data import download as release
    from gammasmith.domains.gammapy.data.describe import HESS_CREDIT
    from gammasmith.domains.gammapy.data.locate import download_root
    from gammasmith.interfaces.cli.display import console, print_json
    from gammasmith.records import FORMAT

    errors, files = console(stderr=True), len(release.checksums())
    with Progress(console=errors, disable=not errors.is_terminal) as bar:
        task = bar.add_task("H.E.S.S. DL3 DR1", total=files)
        folder = release.download(out or download_root(), url or release.URL, lambda _: bar.advance(task))
    if json:
        print_json({"format": FORMAT, "path": str(folder), "files": files, "credit": HESS_CREDIT})
    else:
        print(f"{files} files verified in {folder}\n{HESS_CREDIT}")
