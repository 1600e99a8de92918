# Builds gpuadd against the stand-in for cudart, under a sanitizer, and runs the tests on it:
#     make -f tests/standin/Makefile -j2 test SANITIZE=thread TESTS=tests/add/test_threads.py
PYTHON ?= python
SANITIZE ?= address
TESTS ?= tests
MARKS ?= not large and not programs
WORKERS ?= 0
CUDA_HOME ?= $(dir $(realpath $(shell command -v nvcc)))..

BUILD := build/standin-$(SANITIZE)
SOURCES := $(filter-out csrc/cuda/absent.c,$(wildcard csrc/*/*.c csrc/*/*/*.c tests/standin/*.c)) \
	$(wildcard kernels/*.cu kernels/*/*.cu)
OBJECTS := $(SOURCES:%=$(BUILD)/%.o)
CUDART := gpuadd/_programs/cudart
SIMULATOR := $(filter $(BUILD)/csrc/simulator/%,$(OBJECTS))

address_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
address_RUNTIME := libasan.so
# The sanitizer takes glibc's freeing of dynamic thread-local storage for a race.
thread_FLAGS := -fsanitize=thread -ftls-model=initial-exec
thread_RUNTIME := libtsan.so

PYTHON_INCLUDES := $(shell $(PYTHON) -c "import numpy, sysconfig; \
	print(numpy.get_include(), sysconfig.get_path('include'))")
DEFINES := -D_GNU_SOURCE -DPy_LIMITED_API=0x030B0000 -DGA_ARCHS=75,80 -DGA_SYSFS='"sys"' -Icsrc -Ikernels \
	$(addprefix -isystem ,$(PYTHON_INCLUDES) $(CUDA_HOME)/include)
FLAGS := -O1 -g -fPIC -MMD -MP -Wall -Wextra -Werror $($(SANITIZE)_FLAGS) $(DEFINES)
AS_HOST_CODE := -x c++ -std=c++17 -include tests/standin/device.h

# The sanitizers' dlopen does not look beside its caller, so NVRTC would miss its second library.
NVRTC := $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('platlib'))")/nvidia/cu13/lib

# Python leaks by design at exit, so the tests count gpuadd's own allocations instead.
# The thread sanitizer needs addresses that are not randomized, which setarch -R gives.
test: $(BUILD)/gpuadd/_core.abi3.so $(BUILD)/gpuadd/_simulator.abi3.so
	cp --parents $$(find gpuadd -name "*.py" -o -name "*.[ch]") $(BUILD)
	setarch -R env PYTHONSAFEPATH=1 PYTHONPATH=$(abspath $(BUILD)) GPUADD_DEVICE=cuda \
		LD_PRELOAD="$$($(CC) -print-file-name=$($(SANITIZE)_RUNTIME)) libstdc++.so.6" \
		LD_LIBRARY_PATH=$(NVRTC)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 TSAN_OPTIONS=halt_on_error=1 \
		$(PYTHON) -m pytest -q -n $(WORKERS) --dist worksteal --capture=sys -m "$(MARKS)" $(TESTS)

# -Bsymbolic keeps a real cudart that another library has loaded from taking the stand-in's place.
$(BUILD)/gpuadd/_core.abi3.so: $(filter-out $(SIMULATOR),$(OBJECTS))
	@mkdir -p $(@D)
	$(CXX) -shared -pthread -Wl,-Bsymbolic $($(SANITIZE)_FLAGS) -o $@ $^

$(SIMULATOR): FLAGS += -frounding-math -ffp-contract=off
$(BUILD)/gpuadd/_simulator.abi3.so: $(SIMULATOR) $(BUILD)/csrc/cpu/pages.c.o $(BUILD)/csrc/cpu/thread_pool.c.o
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,-Bsymbolic $($(SANITIZE)_FLAGS) -o $@ $^ -lm

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(FLAGS) -c $< -o $@

$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(CXX) $(AS_HOST_CODE) $(FLAGS) -fno-strict-aliasing -Wno-unknown-pragmas -c $< -o $@

# clang-tidy needs the same headers.
tidy: $(addprefix tidy/,$(SOURCES) csrc/cuda/absent.c benchmarks/kernels.cu tests/inspect/occupancy_oracle.c \
	$(wildcard $(CUDART)/*.c examples/*.cu))

# CUDA sets these functions' parameters, and the simulator has no use for some.
tidy/$(CUDART)/%.c:
	clang-tidy --quiet --checks=-misc-unused-parameters $(CUDART)/$*.c -- -std=c11 $(DEFINES)

tidy/%.c:
	clang-tidy --quiet $*.c -- -std=c11 $(DEFINES) -DGA_WHY_NO_CUDA='"why"'

# The examples keep the textbooks' `int i = blockIdx.x * ...` and exit().
tidy/examples/%: UNCHECKED := --checks=-bugprone-narrowing-conversions,-concurrency-mt-unsafe
tidy/%.cu:
	clang-tidy --quiet $(UNCHECKED) $*.cu -- -x cuda --cuda-host-only -nocudalib --cuda-path=$(CUDA_HOME) \
		-std=c++17 -isystem $(CUDA_HOME)/include/cccl $(DEFINES)

.PHONY: test tidy
.SILENT:
-include $(OBJECTS:.o=.d)
