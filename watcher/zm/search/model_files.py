"""Finding and downloading the embedding model. Finding is quick enough for every command to do."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import ZmError
from zm.base.files import write_atomically

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WEIGHTS = "onnx/model_quantized.onnx"
_TOKENIZER = "tokenizer.json"


class ModelFiles(NamedTuple):
    weights: Path
    tokenizer: Path


def files_in(folder: Path) -> ModelFiles | None:
    for weights in (folder / _WEIGHTS, folder / os.path.basename(_WEIGHTS)):
        if os.path.isfile(weights) and os.path.isfile(folder / _TOKENIZER):
            return ModelFiles(weights, folder / _TOKENIZER)
    return None


def find_in_cache(environment: Mapping[str, str] = os.environ) -> Path | None:
    """Looks where huggingface_hub would, without the cost of importing it."""
    cache = environment.get("XDG_CACHE_HOME") or "~/.cache"
    hub = environment.get("HF_HUB_CACHE") or f"{environment.get('HF_HOME') or f'{cache}/huggingface'}/hub"
    folder = Path(os.path.abspath(os.path.expanduser(hub)), f"models--{REPOSITORY.replace('/', '--')}/snapshots")
    return next((each for each in (folder / REVISION, *sorted(folder.glob("*"))) if files_in(each)), None)


def recorded(record: Path) -> Path | None:
    try:
        return Path(os.fsdecode(record.read_bytes()))
    except OSError:
        return None


def find(record: Path) -> Path | None:
    folder = recorded(record)
    return folder if folder and files_in(folder) else find_in_cache()


def keep_record(record: Path, folder: Path) -> None:
    """The daemon gets no HF_HOME, so commands write down where they found the model."""
    if recorded(record) != folder and files_in(folder):
        write_atomically(record, os.fsencode(folder))


def download() -> Path:
    """Shows a progress bar on a terminal."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download

    try:
        for name in (_WEIGHTS, _TOKENIZER):
            path = hf_hub_download(REPOSITORY, name, revision=REVISION, token=False)
    except Exception as error:  # The library passes on those of whichever HTTP client it uses.
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise ZmError(f"The embedding model could not be downloaded: {cause}") from None
    return Path(path).parent
