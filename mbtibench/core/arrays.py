"""Small array helpers, and storage for arrays in formats that run no code on loading."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mbtibench.core.errors import UserError


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of these ranges starts when they lie end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def select_ranges(offsets: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that the chosen ranges cover, end to end, and the ranges' offsets among those."""
    lengths = offsets[1:][chosen] - offsets[chosen]
    new_offsets = offsets_of(lengths)
    return np.arange(new_offsets[-1]) + np.repeat(offsets[chosen] - new_offsets[:-1], lengths), new_offsets


def as_numpy(numbers: pa.Array) -> np.ndarray:
    """An Arrow array without nulls. Its own `to_numpy` imports pandas, which outlasts a small job."""
    if pa.types.is_boolean(numbers.type):
        return as_numpy(numbers.cast(pa.uint8())).view(bool)
    return np.from_dlpack(numbers)


def as_arrow(numbers: np.ndarray) -> pa.Array:
    """The reverse of `as_numpy`."""
    if numbers.dtype == bool:
        return as_arrow(numbers.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def positions_in(values: pa.Array, table: pa.Array, missing: int) -> np.ndarray:
    """Each value's position in the table, or `missing`."""
    return as_numpy(pc.index_in(values, table).fill_null(as_arrow(np.array([missing], np.int32))[0]))


def string_array(texts: Iterable[str]) -> pa.LargeStringArray:
    """Like `pa.array`, which imports pandas, and fails on the half surrogate pairs that JSON and shells can carry."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def one_value(data: bytes | pa.Buffer) -> pa.LargeBinaryArray:
    """An array whose only value is these bytes, which are not copied."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), 1, buffers)


def string_bytes(strings: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """Views of the strings' UTF-8 bytes and of each string's offset among them."""
    _, offset_buffer, data_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, dtype=np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return np.frombuffer(data_buffer or b"", dtype=np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def save_arrays(folder: Path, arrays: Mapping[str, Any]) -> None:
    """Write NumPy's and Arrow's arrays into a folder, by name."""
    folder.mkdir(parents=True, exist_ok=True)
    numeric = {name: np.asarray(value) for name, value in arrays.items() if not isinstance(value, pa.Array)}
    for name in (name for name, array in numeric.items() if array.dtype.hasobject):
        raise UserError(f"{name} cannot be saved, since it is not a dense array; give its class `save` and `load`")
    np.savez(folder / "arrays.npz", allow_pickle=False, **numeric)
    for name in arrays.keys() - numeric.keys():
        batch = pa.RecordBatch.from_arrays([arrays[name]], names=[name])
        with (folder / f"{name}.arrow").open("wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
            writer.write(batch)


def load_arrays(folder: Path) -> dict[str, Any]:
    """The reverse of `save_arrays`."""
    with np.load(folder / "arrays.npz", allow_pickle=False) as archive:
        arrays = dict(archive)
    for path in folder.glob("*.arrow"):
        arrays[path.stem] = pa.ipc.open_file(path.read_bytes()).get_batch(0).column(0)
        arrays[path.stem].validate(full=True)
    return arrays


class Fitted:
    """Saves and loads the attributes whose names end in an underscore, which must be arrays."""

    def attach(self, instance: Any) -> None:
        """Take the object that a Python caller gave, and that the settings only describe."""

    def save(self, folder: Path) -> None:
        """Write what was learnt into a folder."""
        save_arrays(folder, {name: value for name, value in vars(self).items() if name.endswith("_")})

    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""
        vars(self).update({name: value for name, value in load_arrays(folder).items() if name.endswith("_")})
