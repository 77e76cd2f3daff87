# Every target sets up what it needs in .venv and build/. See CONTRIBUTING.md.
PYTHON ?= python3
SANITIZE ?=
ORT_INCLUDE ?=

BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet
export PATH := $(BIN):$(PATH)
export ORT_DISABLE_TELEMETRY := 1
# Containers often set this, and then each of the hundreds of processes in the tests compiles edgert.
unexport PYTHONDONTWRITEBYTECODE
ifneq ($(shell command -v ccache),)
  export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
  export CCACHE_BASEDIR ?= $(CURDIR)
endif

# Targets run side by side. Builds and linters are `nice`, so that they fill the time in which tests wait.
ifeq ($(filter clean bench format,$(MAKECMDGOALS)),)
  MAKEFLAGS += --jobs
endif
# The tools below have their own ways to use the cores.
unexport MAKEFLAGS

CORE_SOURCES := CMakeLists.txt $(shell find cmake cpp -type f)
CXX_FILES := $(shell find cpp tests benchmarks examples -name '*.cpp' -o -name '*.[ch]')
WITH_ORT := EDGERT_ORT_LIBRARY="$$(cat build/ort-library)"
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING -Wno-deprecated -DEDGERT_BUILD_TESTS=ON \
  -DEDGERT_TEST_GRAPHS="$(CURDIR)/build/graphs"
NATIVE := -DGTest_ROOT="$(CURDIR)/build/gtest/usr" -DEDGERT_TEST_MODELS="$(CURDIR)/build/models"
PYTEST := $(BIN)/pytest -q --numprocesses $$(($$(nproc) < 7 ? $$(nproc) + 1 : 8)) --dist worksteal
build = nice -n 19 cmake --build $(1) -- --quiet
# A missing system package skips the tests that need it, except in CI.
skip = { echo "SKIPPED: $(1)"; test -z "$$CI"; }
NO_GTEST := the C++ tests need GoogleTest (Debian: libgtest-dev); build/gtest/log says why none was fetched

.PHONY: demo test test-python test-cpp test-tsan test-package test-arm test-wheel test-installs
.PHONY: sweep gtest lint lint-python lint-cpp format docs bench clean

demo: .venv/edgert
	$(BIN)/edgert demo --video build/demo.mp4

test: test-python test-cpp test-tsan test-arm

# Nothing is installed while the tests run.
test-python: .venv/test test-package $(if $(filter lint%,$(MAKECMDGOALS)),.venv/lint) \
  $(if $(filter docs,$(MAKECMDGOALS)),.venv/docs)
	$(PYTEST)

# Without sanitizers, these share the library that the Python package was built from.
ifeq ($(SANITIZE),)
  CPP_BUILD := build/python
  test-cpp: test-package
else
  CPP_BUILD := build/sanitized
  CPP_OPTIONS := -DEDGERT_SANITIZE=$(SANITIZE) -DEDGERT_WARNINGS_AS_ERRORS=ON \
    -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DEDGERT_KERNEL_OPTIONS=-O1 -DEDGERT_BUILD_RUNNER=OFF
endif
test-cpp: build/ort-library build/graphs gtest
	@if test -e build/gtest/found; then set -e; \
	  $(CONFIGURE) $(NATIVE) -B $(CPP_BUILD) $(CPP_OPTIONS) -DEDGERT_BUILD_BENCHMARKS=ON \
	    -DEDGERT_ORT_INCLUDE="$(ORT_INCLUDE)"; \
	  $(call build,$(CPP_BUILD)); \
	  $(WITH_ORT) ctest --test-dir $(CPP_BUILD) -j"$$(nproc)" --output-on-failure; \
	else $(call skip,$(NO_GTEST)); fi

# ThreadSanitizer cannot share a build with the other sanitizers.
test-tsan: build/ort-library gtest
	@if test -e build/gtest/found; then set -e; \
	  $(CONFIGURE) $(NATIVE) -B build/tsan -DEDGERT_SANITIZE=thread -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g1"; \
	  $(call build,build/tsan --target stream_test contract_test); \
	  $(WITH_ORT) build/tsan/tests/cpp/stream_test --gtest_brief=1; \
	  build/tsan/tests/cpp/backends/contract_test --gtest_brief=1 --gtest_filter='Contract*:-*/Onnx*'; \
	else $(call skip,$(NO_GTEST)); fi

# Installs the library that the Python package was built from, so it is not compiled again.
test-package: .venv/edgert
	@if command -v pkg-config >/dev/null; then tests/package/check build/python build/package; \
	else $(call skip,the installed package test needs pkg-config (Debian: pkg-config)); fi

test-arm: build/ort-library | build/graphs
	@if command -v aarch64-linux-gnu-g++ >/dev/null && command -v qemu-aarch64 >/dev/null \
	    && test -d /usr/src/googletest; then set -e; \
	  tests/arm/check build/arm $(CONFIGURE) -DEDGERT_WARNINGS_AS_ERRORS=ON -DEDGERT_BUILD_BENCHMARKS=ON \
	    -DEDGERT_GTEST_SOURCE=/usr/src/googletest -DEDGERT_TEST_MODELS="$(CURDIR)/build/models"; \
	else $(call skip,the Arm tests need Debian's g++-aarch64-linux-gnu and qemu-user and googletest); fi

# Built beside build/python and as that was, so that ccache has every object already.
test-wheel: .venv/test
	rm -rf build/wheel/dist
	$(BIN)/python -m pip wheel --quiet --no-deps --no-build-isolation -Cbuild-dir=build/wheel -w build/wheel/dist .
	nice -n 19 tests/installs/check "$(CURDIR)"/build/wheel/dist/*.whl

sweep: .venv/test
	$(PYTEST) tests/sweeps

test-installs:
	tests/installs/check sdist wheel git

lint: lint-python lint-cpp

lint-python: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 19 $(BIN)/mypy

# These builds are only configured, to give clang-tidy its commands.
LINT_BUILD = $(CONFIGURE) $(NATIVE) -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DEDGERT_BUILD_BENCHMARKS=ON \
  -DEDGERT_ORT_INCLUDE="$(ORT_INCLUDE)" -DEDGERT_BUILD_PYTHON=ON -Dpybind11_DIR="$$(python -m pybind11 --cmakedir)"
lint-cpp: .venv/lint gtest
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	@$(LINT_BUILD) -B build/lint && $(LINT_BUILD) -B build/lint/alone -DCMAKE_UNITY_BUILD=OFF
	nice -n 19 .ci/tidy build/lint

format: .venv/lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

# Builds the manual with its references into build/site. A broken link is an error.
docs: .venv/docs
	$(BIN)/mkdocs build --strict

bench: .venv/bench
	cmake -S . -B build/release -G Ninja --log-level=WARNING -DEDGERT_BUILD_BENCHMARKS=ON
	cmake --build build/release
	$(BIN)/edgert models fetch build/face-models
	$(WITH_ORT) build/release/benchmarks/edgert_benchmark build/face-models/face_mesh.onnx
	$(BIN)/python benchmarks/session.py build/face-models/*.onnx
	$(BIN)/python benchmarks/preprocess.py
	$(BIN)/python benchmarks/heads.py
	$(BIN)/python benchmarks/engine.py

clean:
	rm -rf .venv build

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=26.3'
	$(PIP) --group build
	touch $@

# Python files are used in place; the extension is rebuilt when a C++ file changes.
.venv/edgert: .venv/tools $(CORE_SOURCES)
	@echo "Compiling edgert, which takes a minute or two the first time"
	$(PIP) --no-build-isolation -Cbuild-dir=build/python -e '.[cpu,dms]'
	touch $@

# What programs without Python need from it: ONNX Runtime's path, and small models.
build/ort-library: .venv/edgert tests/python/support/tiny_models.py
	$(BIN)/python tests/python/support/tiny_models.py build/models
	$(BIN)/python -c 'import edgert._native.libraries as o; print(o.choose_library("ort_library"))' > $@.new
	mv $@.new $@

build/graphs: $(wildcard tests/python/support/random_graphs/*.py) | .venv/edgert
	rm -rf $@ $@.new
	PYTHONPATH=tests/python/support $(BIN)/python -m random_graphs $@.new
	mv $@.new $@

gtest:
	@if tests/cpp/find_gtest build/gtest; then touch build/gtest/found; else rm -f build/gtest/found; fi

# One pip runs at a time, and none replaces edgert, which other targets may be using.
.venv/test .venv/bench: .venv/%: .venv/tools | build/ort-library
	$(PIP) --no-build-isolation --only-deps '.[$*]'
	$(PIP) --no-deps --group $*-no-deps
	touch $@
.venv/bench: | $(if $(filter lint% format,$(MAKECMDGOALS)),.venv/test)

.venv/lint: .venv/test .venv/bench
	$(PIP) --group lint
	touch $@

.venv/docs: .venv/tools | .venv/edgert $(if $(filter test%,$(MAKECMDGOALS)),.venv/test) \
  $(if $(filter lint%,$(MAKECMDGOALS)),.venv/lint)
	$(PIP) --group docs
	touch $@
