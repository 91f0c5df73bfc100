"""Finds a pretrained encoder on disk or on the Hugging Face hub. Imports no torch, so that checks stay quick."""

import importlib.util
from contextlib import suppress
from pathlib import Path

from mbtibench.core.errors import UserError
from mbtibench.core.files import path_digest

NETWORK_LIBRARIES = ("torch", "pytorch_lightning", "transformers", "safetensors")
INT8_LIBRARIES = ("onnx", "onnxruntime")
# Data only: a repository's Python files and pickles are never fetched.
_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model", "model*.safetensors"]


def has_neural() -> bool:
    """Whether the neural extra is installed."""
    return all(map(importlib.util.find_spec, NETWORK_LIBRARIES))


def has_int8() -> bool:
    """Whether its libraries for 8-bit embeddings are there too. A machine with a GPU can do without them."""
    return has_neural() and all(map(importlib.util.find_spec, INT8_LIBRARIES))


def require_neural(feature: str, with_int8: bool = False) -> None:
    """Raise a UserError that says how to install the neural extra, if it is missing."""
    is_installed = has_int8() if with_int8 else has_neural()
    if not is_installed:
        raise UserError(f'{feature} needs the neural extra; in the clone, run: pip install ".[neural]"')


def encoder_folder(encoder: str, revision: str | None = None) -> Path:
    """The encoder's files. A hub model is fetched once, and then found without the network."""
    folder = Path(encoder).expanduser()
    if not folder.is_dir():
        folder = _snapshot(encoder, revision)
    elif revision is not None and revision != path_digest(folder):
        raise UserError(f"the encoder in {encoder} has changed since this model was fitted; fit it again")
    if not _is_complete(folder):
        raise UserError(f"the encoder {encoder} needs a config.json and weights in a .safetensors file")
    return folder


def encoder_revision(encoder: str) -> str:
    """The commit of a hub model, or the digest of a folder."""
    folder = encoder_folder(encoder)
    return path_digest(folder) if Path(encoder).expanduser().is_dir() else folder.name


def _snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES, local_files_only=True))
        if _is_complete(folder):
            return folder
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # the hub's client passes on the errors of its HTTP library
        reason = (str(error).strip() or repr(error)).splitlines()[0]
        raise UserError(f"the encoder {name} is not a folder, and the hub did not supply it ({reason})") from None


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))
