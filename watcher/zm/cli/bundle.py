"""`zm bundle`."""

from pathlib import Path

import click

from zm.cli.output import json_option, note, show
from zm.cli.progress import ProgressBar
from zm.install.locations import command_paths
from zm.install.model import obtain_model
from zm.search.model_files import files_in


@click.group()
def bundle() -> None:
    """Take zero-memory to a machine that has no network."""


@bundle.command()
@click.argument("folder", metavar="DIR", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--no-model", is_flag=True, help="Leave out the embedding model.")
@json_option
def export(folder: Path, no_model: bool, as_json: bool) -> None:
    """Write wheels, the model, every client's deploy script and checksums into a new folder."""
    from zm.install.bundle import export_bundle
    from zm_bundles.check_bundle import platform_name

    model = None if no_model else files_in(obtain_model(command_paths(), note))
    with ProgressBar("Packing wheels") as bar:
        export_bundle(folder, model, bar.update)
    show(
        {"folder": str(folder), "platform": platform_name(), "model": model is not None},
        as_json,
        f"Exported to {folder}, for {platform_name()}.",
        "Copy it to a machine of that kind, and run a deploy-zm-<client>.sh in it.",
    )
