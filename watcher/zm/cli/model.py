"""`zm model`."""

import os
from pathlib import Path

import click

from zm.base.errors import InvalidInput
from zm.base.formats import jsonc
from zm.base.paths import Paths, find_paths
from zm.cli.connection import call
from zm.cli.output import note, say
from zm.search import model_files


@click.group()
def model() -> None:
    """Manage the embedding model, without which search is by keyword."""


@model.command()
def download() -> None:
    """Download it from huggingface.co, unless it is there already (23 MB)."""
    folder = obtain_model(find_paths())
    call("hello")  # Which tells a running daemon.
    say(f"The embedding model is in {folder}.")


def obtain_model(paths: Paths) -> Path:
    """Raises ZmError."""
    chosen = os.environ.get("ZM_MODEL_DIR") or jsonc.read_object(paths.config_file).get("modelDir")
    folder = Path(str(chosen)).expanduser().absolute() if chosen else model_files.find(paths.model_record)
    if folder is None:
        note(f"Downloading the embedding model, {model_files.REPOSITORY} (23 MB)...")
        folder = model_files.download()
    elif not model_files.files_in(folder):
        raise InvalidInput(
            f"{folder}, named by ZM_MODEL_DIR or modelDir, must hold onnx/model_quantized.onnx and tokenizer.json."
        )
    model_files.keep_record(paths.model_record, folder)
    return folder
