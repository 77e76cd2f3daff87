# Every target sets up what it needs in .venv and build/. See CONTRIBUTING.md.
PYTHON ?= python3
SANITIZE ?=
ORT_INCLUDE ?=

BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet
export PATH := $(BIN):$(PATH)
export ORT_DISABLE_TELEMETRY := 1

CORE_SOURCES := CMakeLists.txt $(shell find cmake cpp -type f)
CXX_FILES := $(shell find cpp tests benchmarks examples -name '*.cpp' -o -name '*.h')
ORT_LIBRARY = $(shell $(BIN)/python -c 'import edgert._native.ort as o; print(o.choose_library(None))')
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING -Wno-deprecated -DEDGERT_BUILD_TESTS=ON
# A missing system package skips the tests that need it, except in CI.
skip = { echo "SKIPPED: $(1)"; test -z "$$CI"; }
has_gtest = echo '\#include <gtest/gtest.h>' | $(CXX) -std=c++17 -E -x c++ - >/dev/null 2>&1

.PHONY: demo test test-python test-cpp test-tsan test-package test-arm test-installs lint format bench clean
.NOTPARALLEL:

demo: .venv/edgert
	$(BIN)/edgert demo --video build/demo.mp4

test: test-cpp test-tsan test-arm test-python

test-python: .venv/test test-package
	$(BIN)/pytest -q

test-cpp: .venv/edgert
	@if $(has_gtest); then set -ex; \
	  python tests/python/support/tiny_models.py build/models; \
	  $(CONFIGURE) -B build/cpp -DEDGERT_BUILD_BENCHMARKS=ON -DEDGERT_WARNINGS_AS_ERRORS=ON \
	    -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DEDGERT_SANITIZE=$(SANITIZE) \
	    -DEDGERT_TEST_MODELS="$(CURDIR)/build/models" -DEDGERT_ORT_INCLUDE="$(ORT_INCLUDE)"; \
	  cmake --build build/cpp -- --quiet; \
	  EDGERT_ORT_LIBRARY="$(ORT_LIBRARY)" ctest --test-dir build/cpp -j2 --output-on-failure; \
	else $(call skip,the C++ tests need GoogleTest (Debian: libgtest-dev)); fi

# ThreadSanitizer cannot share a build with the other sanitizers.
test-tsan: .venv/edgert
	@if $(has_gtest); then set -ex; \
	  python tests/python/support/tiny_models.py build/models; \
	  $(CONFIGURE) -B build/tsan -DEDGERT_SANITIZE=thread -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g1" \
	    -DEDGERT_TEST_MODELS="$(CURDIR)/build/models"; \
	  cmake --build build/tsan --target stream_test contract_test -- --quiet; \
	  EDGERT_ORT_LIBRARY="$(ORT_LIBRARY)" build/tsan/tests/cpp/stream_test --gtest_brief=1; \
	  build/tsan/tests/cpp/backends/contract_test --gtest_brief=1 --gtest_filter='Contract*:-*/Onnx*'; \
	else $(call skip,the stream tests need GoogleTest (Debian: libgtest-dev)); fi

# Installs the library that the Python package was built from, so it is not compiled again.
test-package: .venv/edgert
	@if command -v pkg-config >/dev/null; then tests/package/check build/python build/package; \
	else $(call skip,the installed package test needs pkg-config); fi

test-arm: .venv/tools
	@if command -v aarch64-linux-gnu-g++ >/dev/null && command -v qemu-aarch64 >/dev/null \
	    && test -d /usr/src/googletest; then set -ex; \
	  $(CONFIGURE) -B build/arm -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake \
	    -DEDGERT_WARNINGS_AS_ERRORS=ON -DEDGERT_BUILD_BENCHMARKS=ON -DEDGERT_GTEST_SOURCE=/usr/src/googletest; \
	  cmake --build build/arm -- --quiet; \
	  ctest --test-dir build/arm --output-on-failure; \
	else $(call skip,the NEON tests need Debian's g++-aarch64-linux-gnu and qemu-user and googletest); fi

test-installs:
	tests/installs/check sdist wheel git

# clang-tidy reads the compile commands that test-cpp and the package's build have written.
lint: .venv/lint test-cpp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	.ci/tidy

format: .venv/lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

bench: .venv/bench
	cmake -S . -B build/release -G Ninja --log-level=WARNING -DEDGERT_BUILD_BENCHMARKS=ON
	cmake --build build/release
	$(BIN)/edgert models fetch build/face-models
	EDGERT_ORT_LIBRARY="$(ORT_LIBRARY)" build/release/benchmarks/edgert_benchmark build/face-models/face_mesh.onnx
	$(BIN)/python benchmarks/session.py build/face-models/*.onnx
	$(BIN)/python benchmarks/preprocess.py

clean:
	rm -rf .venv build

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --group build
	touch $@

# Python files are used in place; the extension is rebuilt when a C++ file changes.
INSTALL := $(PIP) --no-build-isolation -Cbuild-dir=build/python -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON -e

.venv/edgert: .venv/tools $(CORE_SOURCES)
	@echo "Compiling edgert, which takes a few minutes the first time"
	$(INSTALL) '.[cpu,dms]'
	touch $@

.venv/test .venv/bench: .venv/%: .venv/edgert
	$(INSTALL) '.[$*]'
	$(PIP) --no-deps --group $*-no-deps
	touch $@

.venv/lint: .venv/test .venv/bench
	$(PIP) --group lint
	touch $@
