"""device_query, the choice of device, and life without a usable GPU."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from standin.control import cudart, standin
from support import needs_standin, not_on_standin, run_python

import gpuadd
from gpuadd._hardware import catalogue


def test_the_cpu_describes_itself(backend):
    info = gpuadd.device_query("cpu")
    assert (info.kind, info.why_no_gpu is None) == ("cpu", bool(gpuadd.devices()))
    assert backend in ("cuda", info.simd)
    assert info.name in str(info)
    assert gpuadd.device_query().kind == ("cuda" if backend == "cuda" else "cpu")


def test_info_is_a_frozen_record(device):
    info = gpuadd.device_query()
    assert json.loads(json.dumps(info.to_dict()))["name"] == info.name
    assert pickle.loads(pickle.dumps(info)) == info
    with pytest.raises(dataclasses.FrozenInstanceError):
        info.name = "another"
    assert "a &lt;b&gt;" in dataclasses.replace(info, name="a <b>")._repr_html_()


@not_on_standin
def test_a_real_gpu_has_every_attribute(gpu):
    info = gpuadd.device_query(0)
    assert info == gpuadd.devices()[0] == gpuadd.device_query("CUDA:0")
    assert [name for name, value in info.to_dict().items() if value is None] == []
    assert (info.warp_size, info.max_threads_per_block) == (32, 1024)
    assert (info.max_block_dim, info.max_grid_dim) == ((1024, 1024, 64), (2**31 - 1, 65535, 65535))
    assert info.unified_addressing is True


@needs_standin
def test_derived_attributes_of_an_rtx_3090_ti():
    info = gpuadd.device_query(1)
    assert (info.index, info.compute_capability, info.total_memory) == (1, (8, 6), 25_322_520_576)
    assert (info.cores_per_multiprocessor, info.cores) == (128, 10_752)
    assert (info.max_resident_threads, info.peak_bandwidth) == (129_024, 1_008_096_000_000)
    assert info.max_pitch is None
    assert "1,008 GB/s" in str(info)
    assert "not known" in str(info)


@needs_standin
def test_an_unknown_gpu_still_adds():
    code = """
        info = gpuadd.device_query()
        assert info.compute_capability == (99, 0)
        assert info.cores_per_multiprocessor is info.cores is None
        assert gpuadd.add([1], [2], device="cuda") == 3
    """
    run_python(code, STANDIN_GPUS="99.0")


@pytest.mark.parametrize("name", [63, "cuda:63", 2**70, "cuda:99999999999"])
def test_a_gpu_that_is_not_there(name):
    with pytest.raises(gpuadd.NoGPUError, match=r"(GPU 63|a GPU) was asked for, but"):
        gpuadd.add(1, 2, device=name)
    with pytest.raises(gpuadd.NoGPUError):
        gpuadd.device_query(name)


WITHOUT_A_GPU = """
    import pytest
    info = gpuadd.device_query()
    assert (info.kind, gpuadd.devices()) == ("cpu", [])
    print(info.why_no_gpu)

    out = np.zeros(2)
    for _ in range(2):
        with pytest.raises(gpuadd.NoGPUError) as refusal:
            gpuadd.add(1, 2, out=out, device="cuda")
        assert info.why_no_gpu in str(refusal.value)
        with warnings.catch_warnings(action="error"), pytest.raises(gpuadd.CPUFallbackWarning):
            gpuadd.add(1, 2, out=out)
    assert not out.any()

    with warnings.catch_warnings(record=True, action="always") as caught:
        gpuadd.add(1, 2, device="cpu")
        assert not caught
        assert [gpuadd.add(1, i, out=out)[0] for i in range(3)] == [1, 2, 3]
    [warning] = caught
    assert info.why_no_gpu in str(warning.message) and warning.filename == "<string>"

    os.environ["GPUADD_DEVICE"] = "cuda"
    with pytest.raises(gpuadd.NoGPUError):
        gpuadd.add(1, 2)
"""


def test_with_every_gpu_hidden():
    why = run_python(WITHOUT_A_GPU, GPUADD_DEVICE=None, CUDA_VISIBLE_DEVICES="").stdout
    here = gpuadd.device_query("cpu").why_no_gpu
    assert (here or "no GPU is visible") in why


def test_the_warning_points_past_gpuadds_own_frames():
    code = "gpuadd.pinned_empty(1)"
    warning = run_python(code, GPUADD_DEVICE=None, CUDA_VISIBLE_DEVICES="").stderr
    assert warning.startswith("<string>:4: CPUFallbackWarning")


@needs_standin
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"STANDIN_DRIVER": "11040"}, "driver is too old: it supports CUDA 11.4"),
        ({"STANDIN_GPUS": "6.1"}, "no code for GPU 0, of compute capability 6.1"),
    ],
)
def test_each_cause_is_named(setting, cause):
    assert cause in run_python(WITHOUT_A_GPU, GPUADD_DEVICE=None, **setting).stdout


@needs_standin
@pytest.mark.parametrize(
    ("vendors", "cause"),
    [
        (["0x8086", "0x10de"], "no NVIDIA driver was found. Install one"),
        (["0x8086", "0x1002"], "no NVIDIA card was found. Without one, add runs on the CPU"),
        ([], "no NVIDIA card"),
    ],
)
def test_a_driver_is_asked_for_only_if_there_is_a_card(environment, tmp_path, vendors, cause):
    for slot, vendor in enumerate(vendors):
        folder = tmp_path / f"sys/bus/pci/devices/{slot}"
        folder.mkdir(parents=True)
        (folder / "vendor").write_text(f"{vendor}\n")
    environment.chdir(tmp_path)
    assert cause in run_python(WITHOUT_A_GPU, GPUADD_DEVICE=None, STANDIN_DRIVER="0").stdout


@needs_standin
@pytest.mark.parametrize("gpu", ["7.5", "8.0", "8.9"])
def test_native_code_runs_on_an_older_driver(gpu):
    code = 'assert gpuadd.add([1], [2], device="cuda") == 3'
    run_python(code, STANDIN_GPUS=gpu, STANDIN_DRIVER="12000")


@needs_standin
@pytest.mark.parametrize("gpu", ["8.7", "9.0"], ids=["Orin", "H100"])
def test_ptx_that_is_newer_than_the_driver_is_not_tried(gpu):
    why = run_python(WITHOUT_A_GPU, GPUADD_DEVICE=None, STANDIN_GPUS=gpu, STANDIN_DRIVER="12000")
    assert "only PTX for GPU 0, and a driver of CUDA 12.0" in why.stdout
    assert f"GPUADD_CUDA_ARCHS={gpu.replace('.', '')}" in why.stdout


@needs_standin
@pytest.mark.parametrize("launch", [{}, {"block": 32}])
def test_the_callers_gpu_is_the_default_and_stays_current(environment, launch):
    environment.delenv("GPUADD_DEVICE")
    gpuadd.devices()
    a = np.ones(200_000, "f")
    cudart.cudaSetDevice(1)
    try:
        for asked, used in [(None, 1), (0, 0), ("cuda", 1), ("cuda:0", 0)]:
            assert (gpuadd.add(a, a, device=asked, **launch) == 2).all()
            assert (standin.gpu, cudart.standin_current_gpu()) == (used, 1)
        standin.sticky_failure = 700
        with pytest.raises(gpuadd.GPUError):
            gpuadd.add(a, a, device=0, **launch)
        assert cudart.standin_current_gpu() == 1
    finally:
        standin.sticky_failure = 0
        cudart.cudaSetDevice(0)


@needs_standin
def test_only_the_gpu_in_use_gets_a_context():
    run_python("""
        from standin.control import cudart, standin
        gpuadd.devices()
        assert standin.contexts == 0
        for _ in range(2):
            gpuadd.add(np.ones(10**5), 1, device=1)
        gpuadd.release_memory()
        assert (standin.contexts, cudart.standin_current_gpu()) == (0b10, -1)
    """)


@pytest.mark.parametrize(
    ("name", "capability", "cores", "gb_per_s"),
    [
        ("T4", (7, 5), 2560, 320),
        ("a100", (8, 0), 6912, 1555),
        ("A100-80GB", (8, 0), 6912, 1935),
        ("NVIDIA L4", (8, 9), 7424, 300),
        ("rtx 3090 ti", (8, 6), 10_752, 1008),
        ("RTX4090", (8, 9), 16_384, 1008),
        ("H100", (9, 0), 16_896, 3352),
        ("h200", (9, 0), 16_896, 4814),
    ],
)
def test_the_catalogue(name, capability, cores, gb_per_s):
    info = gpuadd.device_query(name)
    assert (info.kind, info.present, info.index, info.driver_version) == ("cuda", False, None, None)
    assert (info.compute_capability, info.cores) == (capability, cores)
    assert round(info.peak_bandwidth / 1e9) == gb_per_s
    assert gpuadd.device_query(info.name) == info
    assert "(catalogue)" in str(info)
    with pytest.raises(ValueError, match="device must be"):
        gpuadd.add(1, 2, device=name)


def test_the_default_gpu_lacks_only_what_is_of_the_machine():
    info = gpuadd.device_query("RTX 3090 Ti")
    assert {name for name, value in info.to_dict().items() if value is None} == {
        *("index", "driver_version", "runtime_version", "compute_mode"),
        *("pci_domain", "pci_bus", "pci_device"),
    }
    assert (info.max_resident_threads, info.total_memory) == (129_024, 25_322_520_576)


@not_on_standin
def test_the_catalogue_agrees_with_a_real_gpu(gpu):
    real = gpuadd.device_query().to_dict()
    if not catalogue.find(real["name"]):
        pytest.skip("this GPU is not in the catalogue")
    listed = gpuadd.device_query(real["name"]).to_dict()
    assert listed.pop("total_memory") == pytest.approx(real["total_memory"], rel=0.07)
    del listed["present"]
    assert listed == {name: None if listed[name] is None else real[name] for name in listed}


def test_measuring_without_a_gpu_says_what_needs_none():
    code = """
        import pytest
        for measure in (
            lambda: gpuadd.trace(9, block=3),
            lambda: gpuadd.sweep(9, device="cuda"),
            lambda: gpuadd.profile(1, 2),
        ):
            with pytest.raises(gpuadd.NoGPUError, match="load opens a saved one"):
                measure()
    """
    run_python(code, CUDA_VISIBLE_DEVICES="", GPUADD_DEVICE=None)
