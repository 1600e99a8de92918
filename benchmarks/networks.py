"""The adds that real networks make: each one alone, and then swapped into the whole network.

The networks come from timm and transformers, with random weights, and run in bfloat16 with no
gradients. Name others of timm's as arguments.
"""

import argparse
import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
import transformers
from gpu_timing import Calls, check, new, seconds_each, time_in_a_loop
from random_layouts import View
from timing import Array, microseconds, print_spread, print_table, verdict

import gpuadd

VISION = ["resnet50", "vit_base_patch16_224", "swin_tiny_patch4_window7_224", "convnext_tiny"]
TEXT = {
    "bert": {},
    "gpt2": {},
    "llama": {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 8},
}
IMAGE_BATCHES, TEXT_BATCHES, TOKENS = (1, 64), (1, 32), 256
TURNS = 41
Run = Callable[[], torch.Tensor]


def runs_of(name: str) -> dict[int, Run]:
    """A forward pass at each batch size."""
    with torch.device("cuda"):
        if name not in TEXT:
            model = timm.create_model(name).bfloat16().eval()
            shape = model.default_cfg["input_size"]
            return {n: partial(model, new((n, *shape), "bfloat16")) for n in IMAGE_BATCHES}
        config = transformers.AutoConfig.for_model(name, use_cache=False, **TEXT[name])
        model = transformers.AutoModel.from_config(config).bfloat16().eval()
    tokens = {n: new((n, TOKENS), "int64") for n in TEXT_BATCHES}
    return {n: partial(lambda x: model(x).last_hidden_state, tokens[n]) for n in tokens}


@contextmanager
def swapped(add: Callable[..., Any]) -> Iterator[None]:
    """Makes + and += on a GPU call `add`, by way of a Python function."""
    base = torch._C.TensorBase
    methods = {
        "__add__": lambda a, b: add(a, b) if a.is_cuda else base.__add__(a, b),
        "__radd__": lambda b, a: add(a, b) if b.is_cuda else base.__radd__(b, a),
        "__iadd__": lambda a, b: add(a, b, out=a) if a.is_cuda else base.__iadd__(a, b),
    }
    for name, method in methods.items():
        setattr(torch.Tensor, name, method)
    try:
        yield
    finally:
        for name in methods:
            delattr(torch.Tensor, name)


class Operand(NamedTuple):
    view: View
    dtype: str

    def make(self) -> torch.Tensor:
        return new(self.view.storage_size, self.dtype).as_strided(*self.view)

    def __str__(self) -> str:
        return f"{self.dtype} {self.view.shape} by {self.view.strides}"


class Sum(NamedTuple):
    a: Operand | float
    b: Operand | float
    in_place: bool

    def calls(self) -> Calls:
        a, b = (x.make() if isinstance(x, Operand) else x for x in self[:2])
        check({"gpuadd": partial(gpuadd.add, a, b)}, a + b)
        if self.in_place:
            return {"PyTorch": partial(operator.iadd, a, b), "gpuadd": partial(gpuadd.add, a, b, a)}
        return {"PyTorch": partial(operator.add, a, b), "gpuadd": partial(gpuadd.add, a, b)}

    def __str__(self) -> str:
        return f"{self.a} {'+=' if self.in_place else '+'} {self.b}"


def record(run: Run) -> list[Sum]:
    sums = []

    def describe(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        view = View(tuple(x.shape), x.stride(), int(x.storage_offset()))
        return Operand(view, str(x.dtype).removeprefix("torch."))

    def add(a: Any, b: Any, out: Any = None) -> Any:
        sums.append(Sum(describe(a), describe(b), out is not None))
        return torch.add(a, b, out=out)

    with swapped(add):
        run()
    return sums


def time_whole(run: Run) -> Array:
    """The seconds of a pass in each turn: as it is, with torch.add swapped in, and with gpuadd."""
    expected = run()
    with swapped(gpuadd.add):
        if not torch.equal(run(), expected):
            raise SystemExit("the network gave another result with gpuadd")

    def seconds(context: AbstractContextManager[None]) -> float:
        with context:
            run()  # Python forgets what it knew of a class when a method changes
            return seconds_each(run, 2)

    return np.array(
        [
            [seconds(way) for way in (nullcontext(), swapped(torch.add), swapped(gpuadd.add))]
            for _ in range(TURNS)
        ]
    )


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=[*VISION, *TEXT])
    sums: dict[Sum, None] = {}
    rows = []
    for name in parser.parse_args().networks:
        for batch, run in runs_of(name).items():
            made, times = record(run), time_whole(run)
            sums |= dict.fromkeys(made)
            # The host's drift is larger than the differences, so ratios are taken within a turn.
            _, swap_alone, speed_up = np.median(times[:, :1] / times, axis=0)
            cells = name, str(batch), str(len(made)), f"{1000 * np.median(times[:, 0]):.2f}"
            rows.append([*cells, f"{swap_alone:.2f}x", *verdict(speed_up, 1)])
    print(gpuadd.device_query("cuda").name)
    header = ["Network", "Batch", "Adds", "A pass (ms)", "With `torch.add`"]
    header += ["With gpuadd", "Target"]
    print_table("Whole networks: the speed with their adds swapped", header, rows)

    alone = {each: time_in_a_loop(each.calls(), 200) for each in sums}
    ratios = {each: times["PyTorch"] / times["gpuadd"] for each, times in alone.items()}
    title = "gpuadd over PyTorch"
    print_spread(f"{len(sums)} distinct adds", {title: [*ratios.values()]}, {title: (1.2, 1, None)})
    worst = sorted(ratios, key=ratios.__getitem__)[:5]
    rows = [[str(each), *map(microseconds, alone[each].values())] for each in worst]
    print_table("The worst of them (µs)", ["Shapes, by strides", "PyTorch", "gpuadd"], rows)


if __name__ == "__main__":
    main()
