"""The order of queued work, and what it costs to check it. The findings are in cases/waiting."""

import random
from collections import Counter

import pytest

import gpuadd
from gpuadd._device_model import accesses
from gpuadd._device_model.accesses import Access, History, Mode, pages_of_runs
from gpuadd._device_model.streams import Queues, Stream
from gpuadd._programs import runtime

BUMP = "__global__ void bump(int *x) { x[threadIdx.x]++; }\n"


class Graph:
    """The order of work as CUDA's manual gives it: for each piece, the set of all that precedes."""

    def __init__(self, legacy):
        self.legacy, self.before, self.done = legacy, {}, set()

    def ahead_of(self, stream):
        def takes_turns(other):
            return self.legacy in (stream, other) and stream.is_blocking and other.is_blocking

        return [x for x in self.before if x.stream is stream or takes_turns(x.stream)]

    def close(self, works):
        return self.done.union(works, *(self.before[x] for x in works))


@pytest.mark.parametrize("seed", range(40))
def test_the_races_are_those_of_a_graph_of_all_the_work(seed, monkeypatch):
    monkeypatch.setattr(accesses, "PAGE_BYTES", 8)
    monkeypatch.setattr(accesses, "_WHOLE_PAGE", 0xFF)
    rng, queues, history = random.Random(seed), Queues(), History()
    streams = [queues.legacy, Stream(), Stream(), Stream(is_blocking=False), Stream(False)]
    graph, uses, verdicts = Graph(queues.legacy), [], Counter()
    for _ in range(200):
        stream, step = rng.choice(streams), rng.random()
        events = rng.sample([*graph.before][-9:], 1) if uses and rng.random() < 0.3 else []
        if step < 0.02:
            queues.wait_for_all()
            graph.done = set(graph.before)
            continue
        if step < 0.12:
            for work in events or queues.find_pending(stream):
                work.wait()
            # A wait for another stream does not include the default stream's later work.
            own = [x for x in graph.ahead_of(stream) if stream in (x.stream, queues.legacy)]
            graph.done = graph.close(events or own)
            continue
        work, ordered = None, graph.done  # the host's own access
        if step > 0.3:
            work = queues.enqueue(None, stream, *events)
            ordered = graph.before[work] = graph.close(graph.ahead_of(stream) + events)
        mode, start, size = rng.choice([*Mode]), rng.randrange(30), rng.randrange(1, 12)
        access, used = (
            Access("x", mode, pages_of_runs([(start, size)])),
            {*range(start, start + size)},
        )
        racing = {
            earlier: used & other
            for earlier, other_mode, other in uses
            if earlier not in ordered and (Mode.WRITE in (mode, other_mode) or mode != other_mode)
        }
        found = list(history.find_conflicts(access, work))
        assert bool(found) == any(racing.values())
        assert all(x.offset in racing[x.work] for x in found)
        verdicts[bool(found)] += 1
        if work:
            history.add(work, access)
            uses.append((work, mode, used))
    assert min(verdicts[True], verdicts[False]) > 10


def test_repeated_work_with_no_wait_is_remembered_once():
    queues, history = Queues(), History()
    for size in range(1, 1000):
        work = queues.enqueue(None, queues.legacy)
        history.add(work, Access("x", Mode.WRITE, pages_of_runs([(0, size)])))
    found = history.find_conflicts(Access("x", Mode.READ, pages_of_runs([(0, 1000)])))
    assert [x.work for x in found] == [work]


@pytest.mark.programs
def test_a_loop_beside_queued_work_sends_one_request(monkeypatch):
    requests, answer = Counter(), runtime.Runtime.answer

    def count(self, call, name, arguments):
        requests[name] += 1
        return answer(self, call, name, arguments)

    monkeypatch.setattr(runtime.Runtime, "answer", count)
    run = gpuadd.run("""__global__ void bump_evens(int *x) {
            x[2 * (blockIdx.x * 256 + threadIdx.x)]++;
        }
        int main() {
            const int n = 1 << 18;
            int *x;
            cudaMallocManaged(&x, n * sizeof(int));
            bump_evens<<<n / 512, 256>>>(x);
            for (int i = 1; i < n; i += 2) x[i]++;
            cudaFree(x);
        }""")
    assert (run.ok, requests["check_host_access"]) == (True, 1)


@pytest.mark.programs
def test_each_thread_can_have_its_own_default_stream():
    source = """#include <thread>
        int main() {
            int *x, h;
            cudaMalloc(&x, sizeof h);
            cudaMemset(x, 0, sizeof h);
            bump<<<1, 1>>>(x);
            std::thread([=] { bump<<<1, 1>>>(x); }).join();
        }"""
    assert gpuadd.run(BUMP + source).ok
    run = gpuadd.run(BUMP + source, options=["--default-stream=per-thread"])
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("race", 8)]


@pytest.mark.programs
def test_a_struct_that_is_passed_by_value_is_checked_beside_a_header(tmp_path):
    (tmp_path / "pair.h").write_text("struct Pair { int x, y; };\nint get(Pair p) { return p.x; }")
    main = """int main() { Pair *p; cudaMallocManaged(&p, sizeof *p); bump<<<1, 1>>>(&p->x);
        return !get(*p); }"""
    (tmp_path / "main.cu").write_text(f'#include "pair.h"\n{BUMP}{main}')
    run = gpuadd.run(tmp_path / "main.cu")
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("race", 4)]


@pytest.mark.programs
def test_an_optimised_program_whose_header_allocates_is_checked(tmp_path):
    (tmp_path / "make.h").write_text("int *make() { int *x; cudaMallocManaged(&x, 4); return x; }")
    main = "int main() { int *x = make(); bump<<<1, 1>>>(x);\nreturn !*x; }"
    (tmp_path / "main.cu").write_text(f'#include "make.h"\n{BUMP}{main}')
    run = gpuadd.run(tmp_path / "main.cu", options=["-O3"])
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("race", 4)]
