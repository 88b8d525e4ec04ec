"""Gets the embedding model onto this machine."""

import os
from collections.abc import Callable
from pathlib import Path

from zm.base.errors import InvalidInput
from zm.base.formats import jsonc
from zm.base.paths import Paths
from zm.search import model_files


def obtain_model(paths: Paths, announce: Callable[[str], None]) -> Path:
    """Returns the model's folder, after downloading the model if need be. Raises ZmError."""
    chosen = os.environ.get("ZM_MODEL_DIR") or jsonc.read_object(paths.config_file).get("modelDir")
    folder = Path(str(chosen)).expanduser().absolute() if chosen else model_files.find(paths.model_record)
    if folder is None:
        announce(f"Downloading the embedding model, {model_files.REPOSITORY} (23 MB)...")
        folder = model_files.download()
    elif not model_files.files_in(folder):
        raise InvalidInput(
            f"{folder}, named by ZM_MODEL_DIR or modelDir, must hold onnx/model_quantized.onnx and tokenizer.json."
        )
    model_files.keep_record(paths.model_record, folder)
    return folder
