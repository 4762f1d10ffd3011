# make demo   set up, then run the demo          make test   set up, then run every check
SHELL := /bin/bash
.SHELLFLAGS := -ec
.ONESHELL:
.PHONY: demo test lint build fuzz docs clean

# The ROS 2 that is sourced, else the newest installed. `make ROS= test` does without it.
ROS ?= $(or $(wildcard /opt/ros/$(ROS_DISTRO)/setup.bash),$(lastword $(sort $(wildcard /opt/ros/*/setup.bash))))

ifneq ($(ROS),)
# ROS 2's own modules are built for the system's Python.
PYTHON ?= /usr/bin/python3
VENV := .venv/ros
VENV_FLAGS := --system-site-packages
# They also need the system's numpy, which pip must not replace to suit a newer SciPy.
NUMPY = numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')
NEEDS = colcon-core colcon-ros colcon-bash colcon-test-result 'setuptools<80' Cython \
	$(NUMPY) scipy shapely Pillow PyYAML matplotlib tqdm 'pytest<9' ir-sim
ENTER := source $(ROS) && source install/local_setup.bash
else
PYTHON ?= python3
VENV := .venv/plain
NEEDS := pytest
ENTER := true
endif
WORKERS ?= 2
BIN := $(CURDIR)/$(VENV)/bin
LINT := $(CURDIR)/.venv/lint

demo: build
ifneq ($(ROS),)
	@$(ENTER)
	"$(BIN)/python" "$$(command -v ros2)" launch bfsdfs_planner demo.launch.py $(ARGS)
else
	@echo "ROS 2 is not installed, so the demo's plan is drawn to a picture instead."
	"$(BIN)/bfsdfs" demo --algorithm bfs --image demo-route.png
	"$(BIN)/bfsdfs" demo
endif

test: lint build
	@$(ENTER)
	cd test
	$(WITHIN) "$(BIN)/python" -m pytest --numprocesses $(WORKERS) --maxschedchunk 1 $(ARGS)

# Pinned tools in an environment of their own, so that every machine gets the same verdict.
lint: .venv/lint/ready
	@export PYTHONPATH="$(LINT)/types"
	"$(LINT)/bin/ruff" check .
	"$(LINT)/bin/ruff" format --check .
	"$(LINT)/bin/mypy"
	"$(LINT)/bin/lint-imports" --no-cache

build: $(VENV)/ready
ifneq ($(ROS),)
	@source $(ROS)
	"$(BIN)/python" -m colcon build --paths . --packages-select bfsdfs_planner
else
	@"$(BIN)/pip" install --quiet --editable .
endif

# The fuzz tests at length, and the planner's tests, with every memory access of the kernels checked.
fuzz: build
	@copy=$$(mktemp -d) && trap 'rm -r "$$copy"' EXIT
	cp -r bfsdfs_planner config resource package.xml pyproject.toml setup.py "$$copy"
	export CXXFLAGS="-g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
	CFLAGS="$$CXXFLAGS" LDFLAGS="$$CXXFLAGS" "$(BIN)/pip" install --quiet --no-deps --target "$$copy/lib" "$$copy"
	cd test
	LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH="$$copy/lib" FUZZ_ROUNDS=10000 \
		"$(BIN)/python" -m pytest -q -s kernels maps search coverage

docs: build
	@$(ENTER)
	"$(BIN)/python" docs/make_reference.py
	"$(BIN)/python" docs/make_pictures.py

$(VENV)/ready: Makefile
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	"$(BIN)/pip" install --quiet $(NEEDS) pytest-xdist
	touch $@

# The types are those for mypy's `python_version` in pyproject.toml, whichever Python runs mypy.
.venv/lint/ready: .ci/lint-tools.txt .ci/lint-types.txt
	unset PYTHONPATH
	$(PYTHON) -m venv --clear "$(LINT)"
	"$(LINT)/bin/pip" install --quiet --no-compile --requirement .ci/lint-tools.txt
	"$(LINT)/bin/pip" install --quiet --no-compile --requirement .ci/lint-types.txt \
		--target "$(LINT)/types" --no-deps --only-binary :all: \
		--python-version 3.11 --ignore-requires-python
	touch $@

clean:
	rm -rf .venv build install log *.egg-info *.so bfsdfs_planner/_kernels/*.cpp
