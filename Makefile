# Every target makes its own environment, so each works alone on a fresh clone.
# `make test PYTHON=python3.15 VENV=build/venv` selects another interpreter and environment directory.
PYTHON ?= python3
CONDA ?= micromamba
VENV := .venv
BIN := $(VENV)/bin
HARBOR := WMTPUB_HARBOR=$(CURDIR)/build/harbor/bin/harbor DOCKER_CONFIG=$(CURDIR)/build/harbor/docker
# Nothing is compiled. bagit is pure Python, and its latest release has no wheel.
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --no-binary bagit --constraint constraints.txt --editable

# If pyenv lacks the version in .python-version, its shim fails in this directory, so retry from the root directory.
PRINT_EXECUTABLE := -c 'import sys; sys.version_info >= (3, 14) and print(sys._base_executable)' 2>/dev/null
INTERPRETER := $(or $(shell $(PYTHON) $(PRINT_EXECUTABLE)),$(shell cd / && $(PYTHON) $(PRINT_EXECUTABLE)))
ifeq ($(INTERPRETER),)
$(error wmtpub needs Python 3.14 or later, but `$(PYTHON)` is $(or $(filter 2.% 3.%,$(shell $(PYTHON) -V 2>&1 | grep '^Python ')),not available). Install it and run `make $(or $(MAKECMDGOALS),demo) PYTHON=python3.14`)
endif

# Recreate an environment whose interpreter is missing or has another version.
PRINT_VERSION := -c 'import sys; print(sys.version_info[:2], sys.abiflags)' 2>/dev/null
ifneq ($(shell $(BIN)/python $(PRINT_VERSION) || true),$(shell "$(INTERPRETER)" $(PRINT_VERSION)))
.PHONY: $(VENV)/pyvenv.cfg
endif

.PHONY: demo test test-live test-harnesses live lint types bundles reference bench

demo: $(VENV)/base.stamp
	$(BIN)/wmtpub verify bundles/worked-decision
	$(BIN)/wmtpub analyze bundles/worked-decision
	$(BIN)/wmtpub build-site bundles/worked-decision --out public
	@echo "Open public/index.html in a browser."

test: $(VENV)/dev.stamp
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist loadfile

test-live: $(VENV)/dev.stamp build/harbor.stamp build/cffconvert.stamp
	$(HARBOR) WMTPUB_CFFCONVERT=$(CURDIR)/build/cffconvert/bin/cffconvert $(BIN)/pytest --quiet -m live

# cffconvert needs an older jsonschema than wmtpub.
build/cffconvert.stamp:
	"$(INTERPRETER)" -m venv --clear build/cffconvert
	build/cffconvert/bin/pip install --quiet cffconvert==2.0.0
	touch $@

# Harbor needs a newer Compose than Debian's.
build/harbor.stamp:
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/build/harbor --channel conda-forge python=3.12 pip docker-compose
	build/harbor/bin/pip install --quiet harbor==0.25.0
	mkdir -p build/harbor/docker/cli-plugins
	ln -sf ../../bin/docker-compose build/harbor/docker/cli-plugins/
	touch $@

test-harnesses: $(VENV)/dev.stamp build/inspect.stamp build/promptfoo.stamp
	$(BIN)/pytest --quiet -m harnesses tests/importers

build/inspect.stamp:
	"$(INTERPRETER)" -m venv --clear build/inspect
	build/inspect/bin/pip install --quiet inspect-ai==0.3.299
	touch $@

build/promptfoo.stamp:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix build/promptfoo promptfoo@0.126.0
	touch $@

live: $(VENV)/runner.stamp
	rm -rf build/live
	$(BIN)/python -m examples.live.run build/live

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tools.generate_types --check

types: $(VENV)/dev.stamp
	$(BIN)/python -m tools.generate_types

bundles: $(VENV)/base.stamp
	$(BIN)/python -m examples.synthetic

reference: $(VENV)/dev.stamp
	$(BIN)/python -m tools.reference

bench: $(VENV)/dev.stamp build/harbor.stamp build/inspect.stamp build/peers.stamp
	$(HARBOR) $(BIN)/python -m benchmarks

build/peers.stamp:
	"$(INTERPRETER)" -m venv --clear build/peers
	build/peers/bin/pip install --quiet bagit==1.9.0 jsonschema==4.26.0 mkdocs-material==9.8.4 pandas==3.1.2 scipy zensical==0.1.9
	touch $@

$(VENV)/pyvenv.cfg:
	"$(INTERPRETER)" -m venv $(if $(wildcard $@),--clear) $(VENV) || { rm -f $(BIN)/python; exit 1; }

$(VENV)/base.stamp: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) .
	touch $@

$(VENV)/%.stamp: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) '.[$*]'
	touch $@
