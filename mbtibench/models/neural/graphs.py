"""Replays training steps as CUDA graphs. A small network's step takes a GPU less time than Python needs to send it."""

from collections.abc import Callable

import torch
from torch import Tensor

from mbtibench.models.neural.batches import Layout

MOST_GRAPHS = 64


class Replayer:
    """Runs `step(index, layout)` as it is when a layout is new, records it the second time, and then replays it."""

    def __init__(self, step: Callable[[Tensor, Layout], None]) -> None:
        self.step = step
        self.seen: set[Layout] = set()
        self.graphs: dict[Layout, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self.pool = torch.cuda.graph_pool_handle()  # shared, as no step leaves a tensor behind for the next
        self.stream = torch.cuda.Stream()  # the default stream cannot record

    def __call__(self, index: Tensor, layout: Layout) -> None:
        if layout not in self.graphs:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                if layout in self.seen and len(self.graphs) < MOST_GRAPHS:
                    self._record(index.clone(), layout)
                else:
                    self.step(index, layout)
            torch.cuda.current_stream().wait_stream(self.stream)
            self.seen.add(layout)
        if layout in self.graphs:
            graph, recorded_index = self.graphs[layout]
            recorded_index.copy_(index)
            graph.replay()

    def _record(self, index: Tensor, layout: Layout) -> None:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self.pool)  # `torch.cuda.graph` would also empty the allocator's cache each time
        try:
            self.step(index, layout)
        finally:
            graph.capture_end()
        self.graphs[layout] = graph, index
