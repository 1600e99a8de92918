"""gpuadd.add on Dask arrays, beside Dask's own a + b: in threads, and on a cluster of processes."""

from collections.abc import Iterator
from functools import partial

import dask.array as da
from dask.graph_manipulation import clone
from distributed import Client, LocalCluster, wait
from timing import Adder, print_table, race, verdict

import gpuadd

WORKERS = 2
# Title, the shape of a, the shape of b, and the extent of a chunk on each axis.
CASES = [
    ("8192^2 in 4 chunks", (8192, 8192), (8192, 8192), 4096),
    ("8192^2 in 64 chunks", (8192, 8192), (8192, 8192), 1024),
    ("8192^2 + a row, in 64 chunks", (8192, 8192), (8192,), 1024),
    ("2000^2 in 400 chunks", (2000, 2000), (2000, 2000), 100),
]


def hold(array: da.Array, client: Client | None) -> da.Array:
    """Computes the chunks and leaves them where they are. Gathering them would hide the sum."""
    array = array.persist()
    if client:
        wait(array)
    return array


def adder(x: da.Array, y: da.Array, client: Client | None, device: str | None) -> Adder:
    add = partial(gpuadd.add, device=device) if device else lambda x, y: x + y
    if not client:
        return lambda _a, _b: hold(add(x, y), client)
    # A cluster would know a sum by its name, and give the last one again.
    return lambda _a, _b: hold(clone(add(x, y), omit=(x, y)), client)


def rows(client: Client | None, devices: list[str]) -> Iterator[list[str]]:
    random = da.random.default_rng().random
    for title, a_shape, b_shape, chunk in CASES:
        x, y = (hold(random(s, "float32", chunks=chunk), client) for s in (a_shape, b_shape))
        adders = {device or "Dask": adder(x, y, client, device) for device in (None, *devices)}
        # Most of gpuadd's gain comes from reusing freed results, so the first case is also timed
        # with none freed. That is possible only with threads, since a worker has its own cache.
        for keep in (False, True) if title == CASES[0][0] and not client else (False,):
            times = race(adders, x.compute(), y.compute(), keep)
            cells = [f"{1000 * seconds:,.1f}" for seconds in times.values()]
            name = f"{title}, every result kept" if keep else title
            yield [name, *cells, *verdict(times["Dask"] / times["cpu"], 1)]


def main() -> None:
    devices = ["cuda", "cpu"] if gpuadd.devices() else ["cpu"]
    names = [{"cuda": "gpuadd GPU", "cpu": "gpuadd CPU"}[device] for device in devices]
    header = ["float32", "`a + b`", *names, "Speed-up on the CPU", "Target"]
    print_table("Dask's threads (ms)", header, rows(None, devices))
    with (
        LocalCluster(n_workers=WORKERS, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        print_table(f"A cluster of {WORKERS} processes (ms)", header, rows(client, devices))


if __name__ == "__main__":
    main()
