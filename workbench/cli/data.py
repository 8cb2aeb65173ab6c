"""`workbench data`: which benchmark data is here, and getting the rest."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.errors import DatasetError

app = typer.Typer(help="List and download benchmark data.", invoke_without_command=True)


@app.callback()
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_datasets()


@app.command("list")
def list_datasets() -> None:
    """Show each data set: where it is and what it holds, or that it is missing."""
    from workbench.datasets import catalog, load_dataset
    from workbench.datasets.releases import release_of

    for name, benchmark in catalog.BENCHMARKS.items():
        splits = [split for split in benchmark.files if catalog.find(name, split)]
        if not splits:
            print(f"{name:<17} missing")
            continue
        try:
            data = load_dataset(name, splits[0])
            print(f"{name:<17} {', '.join(splits)} ({len(data):,} in {splits[0]})  {data.path.parent}")
            for remark in filter(None, (release_of(data), data.notice)):
                print(f"{'':<17} {remark}")
        except DatasetError as error:
            print(f"{name:<17} unreadable: {error}")
    print(f"{catalog.TEST_SUITES:<17} {catalog.test_suites_folder() or 'missing'}")
    print("\nGet one with `workbench data download NAME`, or `workbench data add NAME FILE.zip`.")


@app.command("download")
def download_datasets(
    names: Annotated[list[str], typer.Argument(help="Data sets, as `workbench data` lists them.")],
    url: Annotated[str | None, typer.Option(help="The address of a zip to use in place of the public one.")] = None,
    again: Annotated[bool, typer.Option(help="Download even what is already here.")] = False,
) -> None:
    """Download and unpack data sets."""
    from workbench.datasets import download

    for name in names:
        if not again and (present := _present(name)):
            print(f"{name} is already here ({present}). Use --again to download it all the same.")
        else:
            print(f"{name} is in {download.download(name, url)}")
        _say_release(name)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="The data set that the zip holds.")],
    archive: Annotated[Path, typer.Argument(help="A zip that you already have.")],
) -> None:
    """Unpack a data set from a zip."""
    from workbench.datasets.download import add_zip

    print(f"{name} is in {add_zip(name, archive)}")
    _say_release(name)


def _present(name: str) -> Path | None:
    from workbench.datasets import catalog

    if name not in catalog.BENCHMARKS:
        return catalog.test_suites_folder() if name == catalog.TEST_SUITES else None
    return catalog.find(name, next(iter(catalog.BENCHMARKS[name].files)))


def _say_release(name: str) -> None:
    """Of the file that the name now opens, which may be one under WORKBENCH_DATASETS."""
    from workbench.datasets import catalog, load_dataset
    from workbench.datasets.releases import release_of

    if (path := _present(name)) and path.name == catalog.MINI_DEV_FILE:
        print(f"The name {name} opens {path}. {release_of(load_dataset(path))}")
