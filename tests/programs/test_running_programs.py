"""gpuadd.run, its command and %%cuda: files, compilers, limits, and what is left behind."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from learner import needs_nvrtc
from support import not_on_standin

import gpuadd
from gpuadd._toolchain import process, toolkit

pytestmark = pytest.mark.programs

OVERRUN = """#include <stdio.h>
__global__ void fill(int *c) { c[threadIdx.x] = 1; }
int main() { int *d; cudaMalloc(&d, 28); fill<<<1, 8>>>(d); cudaFree(d); puts("done"); }
"""
ECHO = r"""#include <stdio.h>
int main(int argc, char **argv) {
    int number = 0;
    if (scanf("%d", &number) != 1) fputs("no input\n", stderr);
    for (int i = 0; i < argc; i++) printf("%s|", argv[i]);
    printf("%d\n", number * FACTOR);
    fputs("the end\n", stderr);
}
"""


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, environment):
    folder = tmp_path_factory.mktemp("temporary files")
    environment.setenv("TMPDIR", str(folder))
    environment.setattr(tempfile, "tempdir", None)
    yield
    assert not list(folder.glob("gpuadd-*")) + list(folder.glob("tmpxft*"))


def command(*words, **options):
    words = [sys.executable, "-m", "gpuadd", "run", *words]
    options["env"] = os.environ | {"PYTHONPATH": str(Path(gpuadd.__file__).parents[1])}
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def has_ended(pid):
    for _ in range(200):
        try:
            if "zombie" in Path(f"/proc/{pid}/status").read_text():
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


# Sources


def test_files_from_windows_in_an_odd_folder(tmp_path):
    folder = tmp_path / "Zoë's lab, $1 (第一)"
    folder.mkdir()
    files = {
        "kernels é.cuh": "// café\n#define PUT(x) \\\n  x = 1\n"
        "__global__ void fill(int *c) { PUT(c[threadIdx.x]); }\n"
        "void show(int *d) { exit(d[2]); }",
        "my add.cu": '#include "kernels é.cuh"\nint main() {\n  int *d;\n  cudaMalloc(&d, 28);\n'
        "  fill<<<1, 8>>>(d);\n  fill<<<0, 8>>>(d);\n  show(d);\n}",
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    run = gpuadd.run(folder / "my add.cu")
    assert [(x.kind, x.file, x.line) for x in run.findings if x.error] == [
        ("out-of-bounds", "kernels é.cuh", 4),
        ("launch", None, 6),
        ("device-pointer", "kernels é.cuh", 5),
    ]
    assert run.findings[1].code == "fill<<<0, 8>>>(d);"
    first = f"{folder}/kernels é.cuh:4: error: 1 thread writes past the end of c"
    assert str(run.findings[0]).startswith(first)
    assert repr(run).splitlines()[1].startswith(first)
    assert sorted(path.name for path in folder.iterdir()) == sorted(files)


def test_text_finds_headers_in_the_working_folder(tmp_path, environment):
    environment.chdir(tmp_path)
    Path("factor.h").write_text("#define FACTOR 2")
    run = gpuadd.run(f'#include "factor.h"\n{ECHO}', ["a b", Path("c")])
    assert run.output == "no input\nprogram|a b|c|0\nthe end\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int main() {\n  return x;\n}", r'\Alab.cu\(2\): error: identifier "x" is undefined'),
        ('\n#include "lost.h"', r"\Alab.cu:2:10: fatal error: lost.h"),
        ("__global__ void add() {}", r"no main\(\).*gpuadd.Kernel"),
        ("int helper(int); int main() { return helper(1); }", r"helper\(int\), which it never"),
        (
            "static void idle() { cudaGraphDestroy(0); }\n"
            "int main() { cudaGraph_t g; cudaGraphCreate(&g, 0); }",
            r"\Athe program uses cudaGraphCreate, which gpuadd does not simulate",
        ),
        ("__global__ void again() { again<<<1, 1>>>(); } int main() {}", "dynamic parallelism"),
        (
            "__constant__ char table[65537];\n"
            "__global__ void look_up(char *c) { *c = table[*c]; } int main() {}",
            r"\Aptxas error.*too much global constant data.*\Z",
        ),
        (
            "__global__ void tiled(int *c) { __shared__ int t[12289]; t[c[0]] = 1; *c = t[c[1]]; }"
            "int main() {}",
            r"\Aptxas error.*'tiled\(int\*\)' uses too much shared data.*\Z",
        ),
    ],
)
def test_a_program_that_cannot_be_built(source, message, tmp_path):
    (tmp_path / "lab.cu").write_text(source)
    with pytest.raises(gpuadd.CompileError, match=message) as raised:
        gpuadd.run(tmp_path / "lab.cu")
    assert "gpuadd_main" not in str(raised.value)


def test_a_library_that_needs_a_gpu_is_refused_by_name():
    calls = 'extern "C" int cublasSdot_v2(); int main() { return cublasSdot_v2(); }'
    with pytest.raises(gpuadd.CompileError, match="uses cublasSdot_v2, which gpuadd does not"):
        gpuadd.run(calls, options=["-lcublas"])
    # A function of the program's own may have such a name, and a library may go unused.
    own = 'extern "C" int cuAdd() { return 0; } int main() { return cuAdd(); }'
    assert gpuadd.run(own, options=["-lcublas", "-lcuda", "-lcudart"]).ok


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ([OVERRUN, "1000"], {}, TypeError, "list of str"),
        ([OVERRUN, [1000]], {}, TypeError, "list of str"),
        (["add.cu"], {}, gpuadd.CompileError, r"pass Path\('add.cu'\)"),
        ([Path("absent.cu")], {}, FileNotFoundError, "absent.cu"),
        ([OVERRUN], {"timeout": 0}, ValueError, "timeout"),
        ([OVERRUN], {"device": "RTX 1"}, ValueError, "catalogue"),
        ([OVERRUN], {"options": ["-cudart", "static"]}, ValueError, "cannot be an option"),
        ([["add.cu", "main.cpp"]], {}, TypeError, "list of Paths"),
        ([[]], {}, TypeError, "list of Paths"),
    ],
)
def test_bad_arguments(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        gpuadd.run(*arguments, **keywords)


def test_an_instruction_that_is_not_simulated():
    with pytest.raises(NotImplementedError, match=r"malloc.*line 2"):
        gpuadd.run(OVERRUN.replace("= 1;", "= (long)malloc(4);"))


# Compilers


@pytest.fixture
def no_toolkit(environment, tmp_path):
    """The only nvcc to be found is CUDA 11's."""
    (tmp_path / "nvcc").write_text("#!/bin/sh\necho release 11.8")
    (tmp_path / "nvcc").chmod(0o755)
    tools = [x for x in os.get_exec_path() if not shutil.which("nvcc", path=x)]
    environment.setenv("PATH", os.pathsep.join([str(tmp_path), *tools]))
    environment.delenv("CUDA_HOME", raising=False)
    environment.delenv("CUDA_PATH", raising=False)
    environment.setattr(toolkit, "_USUAL_HOME", str(tmp_path / "absent"))


def test_no_compiler(no_toolkit, environment):
    run = gpuadd.run
    environment.setattr(sys, "path", [])
    with pytest.raises(ImportError, match=r"CUDA 12 or later, which .* is not.*gpuadd\[programs\]"):
        run(OVERRUN)


def test_the_extras_compiler(no_toolkit):
    if not any(Path(folder, "nvidia/cu13/bin/nvcc").exists() for folder in sys.path):
        pytest.skip("needs the programs extra")
    assert "nvidia/cu13" in str(toolkit.find_toolkit().nvcc)
    assert gpuadd.run(OVERRUN).findings[0].index == 7


def test_forked_processes_get_their_own_replies():
    run = gpuadd.run(
        """#include <sys/wait.h>
        #include <unistd.h>
        int main() {
            int child = fork(), wrong = 0, status = 0, *d, back;
            for (int i = child; i < child + 200; i++) {
                cudaMalloc(&d, 4);
                cudaMemcpy(d, &i, 4, cudaMemcpyHostToDevice);
                cudaMemcpy(&back, d, 4, cudaMemcpyDeviceToHost);
                wrong |= cudaFree(d) || back != i;
            }
            if (child) wait(&status);
            return wrong || status;
        }""",
        timeout=20,
    )
    assert (run.ok, run.findings) == (True, ())


# Limits


def test_the_time_limit_stops_the_program_and_its_children():
    run = gpuadd.run(
        r"""#include <stdio.h>
        #include <unistd.h>
        int main() {
            if (int child = fork()) printf("%d\n", child); else return sleep(30);
            for (volatile long i = 0; i < 1L << 36; i = i + 1) {}
        }""",
        timeout=1,
    )
    assert [(x.kind, x.line) for x in run.findings] == [("timeout", 5)]
    assert "time limit of 1 s" in run.findings[0].message
    assert has_ended(int(run.output))


@pytest.mark.parametrize(
    ("idle", "words"),
    [
        # Most blocks do nothing, so the forecast lets it run until the limit.
        ("blockIdx.x % 4", r"stopped at its time limit of 1 s, in fill<<<99999, 32>>>"),
        ("false", r"at least \d+ s.* 1/[\d,]+ of the work, or try a timeout of \d+ s"),
    ],
)
def test_the_time_limit_stops_a_launch(idle, words):
    slow = f"c[7] = 1; if (!({idle})) for (int i = 0; i < 500; i++) atomicAdd(c, 1);"
    source = OVERRUN.replace("c[threadIdx.x] = 1;", slow).replace("1, 8>>>", "99999, 32>>>")
    run = gpuadd.run(source, timeout=1)
    errors = [x for x in run.findings if x.error]
    assert {("out-of-bounds", 2), ("timeout", 3)} <= {(x.kind, x.line) for x in errors}
    assert re.search(words, errors[-1].message)
    assert run.output == ""


def test_too_many_threads_end_the_program_and_keep_its_findings():
    run = gpuadd.run(OVERRUN.replace("cudaFree(d);", "fill<<<1 << 20, 128>>>(d);"))
    assert [x.kind for x in run.findings if x.error] == ["out-of-bounds", "simulator"]
    assert "134,217,728 threads" in run.findings[1].message
    assert run.output == ""


def test_the_output_is_capped():
    run = gpuadd.run(
        '#include <stdio.h>\nint main() { for (int i = 0; i < 99; i++) printf("%99999d", i); }'
    )
    assert (run.ok, len(run.output), run.findings[0].kind) == (True, 2**23, "output")
    assert len(repr(run)) < 1000


def test_ctrl_c_ends_the_program(tmp_path, ctrl_c_after):
    source = """#include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(int, char **argv) {
            dprintf(fileno(fopen(argv[1], "w")), "%d", getpid());
            kill(getppid(), SIGINT);
            sleep(30);
        }"""
    with pytest.raises(KeyboardInterrupt):
        gpuadd.run(source, [tmp_path / "pid"])
    assert has_ended(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_program_that_is_just_starting(number, monkeypatch, request):
    class Interrupted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self.pid)
            signal.raise_signal(number)

    started = []
    before = signal.signal(number, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(number, before))
    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        process.supervise(["sleep", "30"], process.Output(), time.monotonic() + 30)
    assert has_ended(started[0])
    assert signal.getsignal(number) is signal.default_int_handler


def test_a_program_runs_from_any_thread():
    with ThreadPoolExecutor() as threads:
        assert threads.submit(gpuadd.run, OVERRUN).result().output == "done\n"


# The command


def test_the_command_gives_the_program_its_streams(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/factor.h").write_text("#define FACTOR (N + 1)")
    (tmp_path / "echo.cu").write_text(f"#include <factor.h>\n{ECHO}")
    words = "echo.cu", "a", "-I", "my headers", "-DN=2", "--", "-b"
    done = command(*words, input="14", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "echo|a|-b|42\n")
    assert done.stderr == "the end\necho.cu, simulated: no errors\n"


def test_the_command_takes_several_sources(tmp_path):
    """Only one file names managed memory, and the others' use of it is checked all the same."""
    files = {
        "my main.cpp": '#include <stdio.h>\nint *fill();\nextern "C" int first(int *);\n'
        'int main(int, char **argv) { printf("%d %s\\n", first(fill()), argv[1]); }',
        "é/fill.cu": "__global__ void put(int *c) { c[threadIdx.x] = 1; }\nint *fill() {\n"
        "int *c; cudaMallocManaged(&c, 28); put<<<1, 8>>>(c); return c; }",
        "first.c": "int first(int *new)\n{ return *new; }",
    }
    (tmp_path / "é").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    done = command(*files, "--", "input.c", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "1 input.c\n")
    assert re.findall(r"^(.*): error: ", done.stderr, re.MULTILINE) == ["é/fill.cu:1", "first.c:2"]
    assert "line 3 of fill.cu" in " ".join(done.stderr.split())


def test_the_command_passes_on_all_of_a_long_output(tmp_path):
    source = '#include <stdio.h>\nint main() { for (int i = 0; i < 99; i++) printf("%99999d", i); }'
    (tmp_path / "image.cu").write_text(source)
    done = command(tmp_path / "image.cu")
    assert (done.returncode, done.stderr) == (0, "image.cu, simulated: no errors\n")
    assert (len(done.stdout), done.stdout[-3:]) == (99 * 99999, " 98")


@pytest.mark.parametrize(
    ("source", "kind", "output", "status"),
    [(OVERRUN, "out-of-bounds", "done\n", 0), ("int main() { oops }", "compiler", "", None)],
)
def test_json_is_one_object_whatever_the_program(source, kind, output, status, tmp_path):
    (tmp_path / "lab.cu").write_text(source)
    done = command(tmp_path / "lab.cu", "--json")
    graded = json.loads(done.stdout)
    assert list(graded) == ["ok", "findings", "output", "exit_status", "launches", "copies"]
    assert (done.returncode, graded["ok"], graded["findings"][0]["kind"]) == (1, False, kind)
    assert (graded["output"], graded["exit_status"]) == (output, status)


def test_the_output_comes_as_it_is_printed_and_a_killed_command_ends_the_program(tmp_path):
    source = r"""#include <stdio.h>
        #include <unistd.h>
        int main() { printf("%d\n", getpid()); sleep(30); }"""
    (tmp_path / "lab.cu").write_text(source)
    words = [sys.executable, "-m", "gpuadd", "run", tmp_path / "lab.cu"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as running:
        program = int(running.stdout.readline())
        assert Path(f"/proc/{program}").exists()
        running.terminate()
    assert has_ended(program)


# Notebooks


def test_copies_and_launches_have_their_streams():
    run = gpuadd.run("""__global__ void k() {}
        int main() {
            char pageable[64] = {}, *pinned, *device;
            cudaStream_t one, other;
            cudaStreamCreate(&other), cudaStreamCreate(&one);
            cudaMallocHost(&pinned, 64), cudaMalloc(&device, 64);
            cudaMemcpy(device, pageable, 64, cudaMemcpyHostToDevice);
            cudaMemcpy2DAsync(pinned, 8, device, 16, 8, 3, cudaMemcpyDefault, one);
            cudaMemset(device, 0, 64), cudaMemcpy(device, pageable, 65, cudaMemcpyDefault);
            k<<<1, 1, 0, one>>>(), k<<<1, 1, 0, one>>>(), k<<<1, 1, 0, other>>>();
            cudaStreamSynchronize(other);
            k<<<1, 1, 0, one>>>(), k<<<1, 1>>>(), k<<<1, 1, 0, other>>>(), k<<<0, 1, 0, one>>>();
        }""")
    copies = [tuple(x.values()) for x in run.to_dict()["copies"]]
    assert copies == [("pageable", "device", 64, 7, 0), ("device", "pinned", 24, 8, 1)]
    assert [x.stream for x in run.launches] == [1, 1, 2, 1, 0, 2, 1]
    assert [i for i, x in enumerate(run.launches) if x.concurrent] == [2]


@needs_nvrtc
def test_the_magic(capsys):
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_line_magic("load_ext", "gpuadd")
    run = shell.run_cell_magic(
        "cuda", "--device T4 --timeout 9 --profile -DUNUSED", OVERRUN + "// <b>"
    )
    assert "Counters of fill<<<1, 8>>>" in capsys.readouterr().out
    assert (run.output, run.findings[0].line) == ("done\n", 3)  # %%cuda is line 1
    assert "Tesla T4" in run._repr_html_()
    assert "fill&lt;&lt;&lt;1, 8" in run._repr_html_()

    cell = """__global__ void first(int *c) { *c = N; }
        extern "C" __global__ void second() {}
        template <class T> __global__ void third(T *c) {}"""
    assert shell.run_cell_magic("cuda", "-DN=5", cell) is None
    shell.run_cell("import numpy; c = numpy.zeros(1, 'i'); first[1, 1](c); second[1, 1]();")
    assert (shell.user_ns["c"][0], shell.user_ns["second"].name) == (5, "second")
    assert '"third<float>"' in capsys.readouterr().out

    shell.run_cell("%%cuda\n__global__ void first() { x; }")
    assert ("first" in shell.user_ns, "second" in shell.user_ns) == (False, True)
    shown = capsys.readouterr().out
    assert '(2): error: identifier "x" is undefined' in shown
    assert "Traceback" not in shown


# A real GPU


def test_a_gpu_that_is_not_there():
    if gpuadd.devices():
        pytest.skip("needs a machine with no GPU")
    with pytest.raises(gpuadd.NoGPUError):
        gpuadd.run(OVERRUN, device="cuda")


@not_on_standin
def test_a_program_with_an_error_never_reaches_the_gpu(gpu):
    run = gpuadd.run(OVERRUN, device="cuda")
    assert (run.ok, run.simulated, run.output) == (False, True, "done\n")


@not_on_standin
def test_both_runs_read_the_input_and_only_the_gpus_is_shown(gpu, tmp_path):
    (tmp_path / "echo.cu").write_text(ECHO)
    (tmp_path / "input").write_text("21")
    with (tmp_path / "input").open() as file:
        done = command(tmp_path / "echo.cu", "-DFACTOR=2", "--device=cuda", stdin=file)
    assert (done.returncode, done.stdout) == (0, "echo|42\n")
    assert f"on the {gpuadd.devices()[0].name}: no errors" in done.stderr


@not_on_standin
def test_the_time_limit_on_the_gpu(gpu):
    """The simulator's code is for compute_75, so only the GPU's sleeps: for about 8 s."""
    run = gpuadd.run(
        """__global__ void nap() {
        #if __CUDA_ARCH__ > 750
            for (int i = 0; i < 8000; i++) __nanosleep(1000000);
        #endif
        }
        int main() { nap<<<1, 1>>>();
            cudaDeviceSynchronize(); }""",
        device="cuda",
        timeout=3,
    )
    if gpuadd.devices()[0].compute_capability > (7, 5):
        assert ([x.kind for x in run.findings], run.simulated) == (["timeout"], False)
        assert "time limit of 3 s" in run.findings[0].message
