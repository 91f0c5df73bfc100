"""Gathers the first posts of known authors from batches of rows, so that memory follows what is kept."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mbtibench.backend.meters import require_memory
from mbtibench.core.arrays import as_arrow, as_numpy, offsets_of, positions_in, string_array
from mbtibench.data.ids import name_key

NOBODY = -1
MOST_SPELLINGS = 100_000  # to remember: Arrow hashes them anew for each batch
ToPosts = Callable[[pa.Array], tuple[pa.LargeStringArray, np.ndarray]]  # the posts in some cells, and how many each has


class Batch(NamedTuple):
    owners: np.ndarray  # for each row: its author's place on the roll, or NOBODY
    cells: pa.Array


class Roll:
    """The authors who have labels. It notes who appears among the posts, and in which order."""

    def __init__(self, names: Sequence[str], decoded: Callable[[pa.Array], pa.Array]) -> None:
        self.names, self._decoded = names, decoded
        self._places = {name_key(name): place for place, name in enumerate(names)}
        self._spellings, self._places_of_spellings = pa.nulls(0), np.array([NOBODY], np.int32)
        self._appeared: dict[int, None] = {}
        self.strangers: set[str] = set()

    @property
    def appeared(self) -> np.ndarray:
        return np.array(list(self._appeared), np.int64)

    def owners(self, authors: pa.Array) -> np.ndarray:
        """The place of each row's author."""
        # Arrow finds the names that earlier batches had, and Python sees only the new ones.
        spellings = self._spellings.cast(authors.type)
        positions = positions_in(authors, spellings, missing=-1)
        owners, is_new = self._places_of_spellings[positions], positions < 0
        if not is_new.any():
            return owners
        new = authors.filter(as_arrow(is_new)).dictionary_encode()
        places = np.array(list(map(self._meet, self._decoded(new.dictionary).to_pylist())), np.int32)
        owners[is_new] = places[as_numpy(new.indices)]
        if len(spellings) < MOST_SPELLINGS:
            self._spellings = pa.concat_arrays([new.dictionary, spellings])
            self._places_of_spellings = np.concatenate([places, self._places_of_spellings])
        return owners

    def _meet(self, spelling: str) -> int:
        key = name_key(spelling.strip())
        place = self._places.get(key, NOBODY)
        if place == NOBODY:
            self.strangers.add(key)
        else:
            self._appeared[place] = None
        return place


def ranks(owners: np.ndarray) -> np.ndarray:
    """For each row, how many earlier ones have its owner."""
    order = np.argsort(owners, kind="stable")
    ordered, found = owners[order], np.empty(len(owners), np.int64)
    found[order] = np.arange(len(owners)) - np.searchsorted(ordered, ordered)
    return found


def gather(
    batches: Iterable[Batch], roll: Roll, to_posts: ToPosts, most: int | None
) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The first `most` posts of each author who appeared, in the order of `roll.appeared`, and their offsets."""
    room = np.full(len(roll.names) + 1, most or 2**40)
    room[NOBODY] = 0
    pieces, owners_of_pieces, kept_bytes = [string_array([])], [np.zeros(0, np.int32)], 0
    for owners, cells in batches:
        waiting, slack = np.flatnonzero(room[owners] > 0), 1
        # Only as many rows are cut into posts as may be needed. If some hold none, another round takes more.
        while len(waiting):
            is_next = ranks(owners[waiting]) // slack < room[owners[waiting]]
            posts, counts = to_posts(cells.take(as_arrow(waiting[is_next])))
            writers = np.repeat(owners[waiting[is_next]], counts)
            fits = ranks(writers) < room[writers]
            np.subtract.at(room, writers[fits], 1)
            pieces.append(posts.filter(as_arrow(fits)))
            owners_of_pieces.append(writers[fits])
            kept_bytes += pieces[-1].nbytes
            waiting, slack = waiting[~is_next & (room[owners[waiting]] > 0)], 2 * slack
        require_memory(kept_bytes, "putting the posts in order", "set or lower data.max_posts")

    posts = pa.concat_arrays(pieces)
    pieces.clear()
    position = np.zeros(len(roll.names), np.int64)
    position[roll.appeared] = np.arange(len(roll.appeared))
    authors = position[np.concatenate(owners_of_pieces)]
    offsets = offsets_of(np.bincount(authors, minlength=len(roll.appeared)))
    return posts.take(as_arrow(np.argsort(authors, kind="stable"))), offsets
