"""Programs that allocate more often, or more pieces, than a process could map at once."""

import cProfile
import json
import pstats
import resource
import subprocess
import sys

import pytest

import gpuadd
from gpuadd._programs.runtime import Runtime

pytestmark = pytest.mark.programs


def test_only_live_memory_counts_against_a_limit_on_addresses(tmp_path):
    (tmp_path / "rounds.cu").write_text("""int main() {
        char *device, *managed;
        for (int round = 0; round < 100; round++) {
            if (cudaMalloc(&device, 50 << 20) || cudaMallocManaged(&managed, 50 << 20)) return 1;
            cudaFree(device);
            cudaFree(managed);
        }
        return cudaMalloc(&device, 3ul << 30) != cudaErrorMemoryAllocation;
    }""")
    done = subprocess.run(
        [sys.executable, "-m", "gpuadd", "run", "--json", tmp_path / "rounds.cu"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
        check=True,
    )
    assert [x["kind"] for x in json.loads(done.stdout)["findings"]] == ["simulator"]


@pytest.mark.slow
def test_a_list_of_70000_managed_nodes_is_still_checked():
    run = gpuadd.run(
        r"""#include <stdio.h>
        struct Node { Node *next; int value; };
        __global__ void bump_second(Node *head) { head->next->value++; }
        int main() {
            Node *head = NULL, *node;
            for (int i = 0; i < 70000; i++, head = node) {
                cudaMallocManaged(&node, sizeof *node);
                *node = {head, 1};
            }
            bump_second<<<1, 1>>>(head);
            int sum = 0;
            for (node = head; node; node = node->next) sum += node->value;
            printf("%d", sum);
            cudaFree(head);
            return head->value;
        }""",
        timeout=300,
    )
    assert run.output == "70001"
    assert [(x.kind, x.line) for x in run.findings] == [("race", 12), ("crash", 15)]


@pytest.mark.slow
def test_a_launch_costs_no_more_beside_many_allocations_and_queued_launches(monkeypatch):
    """The cost is counted in calls of functions."""
    costs, answer = [], Runtime.answer

    def count(self, call, name, arguments):
        if name != "launch" or arguments[2] != (2, 1, 1):
            return answer(self, call, name, arguments)
        with cProfile.Profile() as profile:
            reply = answer(self, call, name, arguments)
        costs.append(pstats.Stats(profile).total_calls)
        return reply

    monkeypatch.setattr(Runtime, "answer", count)
    run = gpuadd.run("""__global__ void put(int *a, int *b) { a[threadIdx.x] = b[threadIdx.x] = 1; }
        int main() {
            int *own, *parts;
            cudaStream_t streams[2];
            for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
            cudaMallocManaged(&parts, 6000 * sizeof(int));
            for (int i = 0; i < 3000; i++) {
                cudaMalloc(&own, 2 * sizeof(int));
                put<<<1, 1 + (i % 1000 == 999 || i == 9), 0, streams[i % 2]>>>(own, parts + 2 * i);
            }
        }""")
    assert (run.ok, len(costs)) == (True, 4)
    assert costs[-1] < 1.5 * costs[1]
