"""A Table over a Dask array. Dask schedules the chunks; each is a plain Table."""

import dataclasses
import pickle
from collections.abc import Callable
from typing import Any, Self

import cloudpickle
import dask
import dask.array
import numpy as np

from lowdim._core.threads import running
from lowdim._core.types import Floats, Ints, Precision
from lowdim._data.table import Rule, Summary, Table

# Given a chunk, and the number of its first row in the whole array.
ChunkTask = Callable[[Table, int], Any]


@dataclasses.dataclass(frozen=True)
class DaskTable(Table):
    """Rules are applied to a chunk whenever it is read, so they cost no pass."""

    rules: tuple[Rule, ...] = ()

    @classmethod
    def of(cls, array: Any) -> Self:
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()  # It works in place.
        return cls(array.rechunk({1: -1}))

    @property
    def in_memory(self) -> bool:
        return False

    def checked(self, rule: Rule) -> Self:
        return dataclasses.replace(self, rules=(*self.rules, rule))

    def take(self, rows: slice | Ints) -> Any:
        wanted = np.arange(*rows.indices(self.n)) if isinstance(rows, slice) else rows
        ascending, positions = np.unique(wanted, return_inverse=True)

        def inside(start: int, count: int) -> Ints:
            first, last = np.searchsorted(ascending, (start, start + count))
            return ascending[first:last] - start

        chunks = self._on_chunks(
            lambda chunk, start: chunk.take(inside(start, chunk.n))
        )
        parts = dask.compute(*(part for part, *rows in chunks if len(inside(*rows))))
        return np.concatenate([np.empty((0, self.d), self.dtype), *parts])[positions]

    def map(self, task: Callable[[Any], Any], **blocking: Any) -> Any:
        chunks = self._on_chunks(lambda chunk, _: chunk.map(task, **blocking))
        parts = dask.compute(*(part for part, _, _ in chunks))
        if isinstance(parts[0], tuple):
            return tuple(np.concatenate(output) for output in zip(*parts, strict=True))
        return np.concatenate(parts)

    def map_lazily(self, task: Callable[[Table], Floats], width: int) -> Any:
        dtype = self.dtype
        chunks = self._on_chunks(lambda chunk, _: task(chunk).astype(dtype, copy=False))
        parts = [dask.array.from_delayed(y, (n, width), dtype) for y, _, n in chunks]
        return dask.array.concatenate(
            parts or [dask.array.empty((0, width), dtype=dtype)]
        )

    def reduce(
        self,
        summarize: Callable[[Any, slice], Summary],
        merge: Callable[[Summary, Summary], Summary],
        **blocking: Any,
    ) -> Summary:
        def reduce_chunk(chunk: Table, start: int) -> Summary:
            def shifted(block: Any, rows: slice) -> Summary:
                return summarize(block, slice(start + rows.start, start + rows.stop))

            return chunk.reduce(shifted, merge, **blocking)

        level = [part for part, _, _ in self._on_chunks(reduce_chunk)]
        merged = dask.delayed(merge, pure=False)
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            level = [merged(*pair) for pair in pairs] + level[len(level) & ~1 :]
        return level[0].compute()

    def _on_chunks(self, task: ChunkTask) -> list[tuple[Any, int, int]]:
        """The delayed task, the first row and the row count of each non-empty chunk."""
        # One node of the graph, so that a model travels to each worker only once.
        job = dask.delayed(
            _Job(task, self.rules, self.dtype), pure=False, traverse=False
        )
        counts = self.values.chunks[0]
        starts = np.cumsum((0, *counts[:-1])).tolist()
        run = dask.delayed(_Job.run, pure=False)
        return [
            (run(job, chunk, start, (count, self.d)), start, count)
            for chunk, start, count in zip(
                self.values.to_delayed().ravel(), starts, counts, strict=True
            )
            if count
        ]


class _Job:
    def __init__(
        self, task: ChunkTask, rules: tuple[Rule, ...], dtype: Precision
    ) -> None:
        self.task, self.rules, self.dtype = task, rules, dtype

    def __reduce__(self) -> tuple[Any, ...]:
        # Under protocol 5, arrays arrive as views at any byte of Dask's message,
        # and kernels need them aligned.
        parts = self.task, self.rules, self.dtype
        return _unpack, (cloudpickle.dumps(parts, protocol=4),)

    def run(self, values: Any, start: int, shape: tuple[int, int]) -> Any:
        chunk = _read_chunk(values, shape, self.dtype)
        with running(workers=1):  # Dask already runs a task on each core.
            for rule in self.rules:
                chunk.checked(lambda rows, first, rule=rule: rule(rows, start + first))  # type: ignore[misc]
            return self.task(chunk, start)


def _read_chunk(values: Any, shape: tuple[int, int], dtype: Precision) -> Table:
    """Dask takes a chunk's declared shape and dtype on trust."""
    if not isinstance(values, np.ndarray) or np.ma.is_masked(values):
        raise TypeError(
            "The chunks of a Dask array must be plain NumPy arrays, not "
            f"{type(values).__name__}. Convert them with map_blocks."
        )
    if values.shape != shape:
        raise ValueError(
            f"A chunk of the Dask array has shape {values.shape}, but is declared as "
            f"{shape}. If map_blocks drops or adds rows or columns, give it chunks=, "
            "or call compute_chunk_sizes() on its result."
        )
    if values.dtype.kind not in "biuf":
        raise TypeError(
            f"A chunk of the Dask array holds {values.dtype} values, though real "
            "numbers are declared. Convert them with map_blocks."
        )
    chunk = Table(np.asarray(values))
    return chunk if chunk.dtype is dtype else Table(chunk.values.astype(dtype))


def _unpack(packed: bytes) -> _Job:
    return _Job(*pickle.loads(packed))
