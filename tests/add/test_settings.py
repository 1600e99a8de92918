"""The environment variables, and the limits of control groups."""

import os

import pytest
from support import not_on_standin, run_python

import gpuadd
from gpuadd import _core, _settings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GPUADD_DEVICE", "tpu"),
        ("GPUADD_NUM_THREADS", "0"),
        ("GPUADD_NUM_THREADS", "many"),
        ("GPUADD_CACHE_BYTES", "-1"),
        ("GPUADD_CACHE_BYTES", "1GB"),
        ("GPUADD_SIMD", "mmx"),
    ],
)
def test_a_bad_setting_is_refused_by_name_until_it_is_mended(name, value):
    code = f"""
        import pytest
        for _ in range(2):
            with pytest.raises(ValueError, match="{name} must be .*, not '{value}'"):
                gpuadd.add(1, 2)
        del os.environ["{name}"]
        assert gpuadd.add(1, 2, device="cpu") == 3
    """
    run_python(code, **{name: value})


@pytest.mark.parametrize(
    ("ours", "openmp", "threads"),
    [("5", "7", 5), ("", "7,2", 7), ("", "lots", None), ("", "0", None), ("9" * 30, "", 128)],
)
def test_the_number_of_threads(environment, ours, openmp, threads):
    environment.setenv("GPUADD_NUM_THREADS", ours)
    environment.setenv("OMP_NUM_THREADS", openmp)
    _core.retune({})
    assert gpuadd.device_query("cpu").threads == (threads or min(_settings.usable_cpus(), 128))


VERSION_2 = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/cpu.max": "max 100000\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/cpu.max": "250000 100000\n",
    "sys/fs/cgroup/pod/memory.max": "1000000\n",
}
VERSION_1 = {
    "proc/self/cgroup": "2:cpu,cpuacct:/job\n1:memory:/job\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": "300000\n",
    "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2], ids=["v1", "v2"])
def test_control_groups_limit_threads_and_memory(environment, tmp_path, files):
    environment.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert _settings.usable_cpus(str(tmp_path)) == 64
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (_settings.usable_cpus(str(tmp_path)), _settings.usable_memory(str(tmp_path))) == (
        3,
        1_000_000,
    )


def test_memory_high_caps_the_cache_but_not_an_array(environment):
    files = {"/proc/self/cgroup": "0::/job\n", "/sys/fs/cgroup//job/memory.high": "8000000\n"}
    environment.setattr(_settings, "_read_text", lambda path: files.get(path, ""))
    environment.delenv("GPUADD_CACHE_BYTES", raising=False)
    *_, cache, largest_array = _settings.read(_core.simd_names())
    assert (cache, largest_array > 8_000_000) == (1_000_000, True)


@not_on_standin
@pytest.mark.parametrize(("limit", "field"), [("RLIMIT_AS", 0), ("RLIMIT_DATA", 5)])
def test_under_a_ulimit_the_cache_leaves_room_for_numpy(limit, field):
    code = f"""
        import resource
        MiB, ballast = 2**20, np.empty(2**30, "B")
        mapped = int(open("/proc/self/statm").read().split()[{field}]) * resource.getpagesize()
        resource.setrlimit(resource.{limit}, (mapped + 256 * MiB,) * 2)
        for size in (12, 16, 24, 32, 48, 64):
            gpuadd.add(ballast[: size * MiB], 1)
        assert 0 < gpuadd.memory_info().host_cached <= 32 * MiB
        np.empty(192 * MiB, "B")
    """
    run_python(code, GPUADD_DEVICE="cpu", GPUADD_NUM_THREADS="1", GPUADD_CACHE_BYTES=None)
