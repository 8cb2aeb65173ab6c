"""`workbench lab`: JupyterLab on the user's own copy of the notebooks."""

import os
from pathlib import Path
from typing import Annotated

import typer

from workbench.files import home
from workbench.notebook_copies import EARLIER, refresh_notebooks

_FIRST_NOTEBOOK = "00_start.ipynb"
_EXTENSIONS = Path(__file__).parents[1] / "display/labextensions"


def lab(
    folder: Annotated[Path | None, typer.Argument(help="Where your copies live; by default in WORKBENCH_HOME.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to serve on.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser window.")] = True,
) -> None:
    """Open the start page in JupyterLab. Notebooks are copied or brought up to date, but never one that you edited."""
    folder = (folder or home() / "notebooks").expanduser().resolve()
    refreshed, kept = refresh_notebooks(folder)
    typer.echo(f"Your notebooks are in {folder}", err=True)
    if refreshed:
        typer.echo(f"Brought up to date, with the earlier copies in {EARLIER}: {', '.join(refreshed)}", err=True)
    if kept:
        typer.echo(f"Kept as you edited them (rename one to get this release's too): {', '.join(kept)}", err=True)
    options = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{_FIRST_NOTEBOOK}"]
    options += [f"--LabApp.extra_labextensions_path={_EXTENSIONS}"]  # for installs that Jupyter does not search
    options += [f"--port={port}"] if port else []
    options += [] if browser else ["--no-browser"]
    # Jupyter refuses to start as root, which is the only user in most containers.
    options += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []

    from jupyterlab.labapp import main

    # In this process: on Windows an exec starts another and returns to the prompt, where Ctrl-C no longer reaches it.
    main(options)
