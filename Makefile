PYTHON ?= python3
# The end-to-end tests mostly wait, so more workers than cores pay off.
WORKERS ?= 4
# ALL=1 adds the tests that kill, pause or restore an operator or a control plane of their own.
SELECTED := $(if $(ALL),,-m 'not disruptive')

# The tests start hundreds of processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help demo test pytest test-node test-kind test-packaging simulate fleet chaos lint generate verify bench lock

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

demo: $(INSTALLED) ## Start a local control plane, converge an example, and serve the web view
	@$(BIN)/hearth local up --dir .hearth/local
	@eval "$$($(BIN)/hearth local env --dir .hearth/local)" && sh examples/shop/demo.sh \
		&& sh examples/tour/tour.sh

test: lint verify pytest ## Run every check, and the tests that need no container; ALL=1 adds the disruptive ones

pytest: $(INSTALLED)
	@$(BIN)/python -m tests.support.browser
	$(BIN)/pytest tests $(SELECTED) -n $(WORKERS) --dist worksteal

test-node: $(INSTALLED) ## Test the image, the chart and real workloads on a real kubelet; needs root
	$(BIN)/python -m tests.node

test-kind: $(INSTALLED) ## Test the image and the chart on a kind cluster; needs Docker
	$(BIN)/python -m tests.kind

test-packaging: $(INSTALLED) ## Install a wheel and a git URL elsewhere, and run an example
	sh tests/packaging.sh

simulate: $(INSTALLED) ## Run 25,000 seeded simulations of the engine, and kill it at every write
	$(BIN)/python -m tests.simulation 10000
	$(BIN)/python -m tests.simulation --handovers 5000
	$(BIN)/python -m tests.simulation --reshapings 3000
	$(BIN)/python -m tests.simulation --approvals 2000
	$(BIN)/python -m tests.simulation --approved-reshapings 1000
	$(BIN)/python -m tests.simulation --releases 1000
	$(BIN)/python -m tests.simulation --planned-edits 1000
	$(BIN)/python -m tests.simulation --planned-handovers 1000
	$(BIN)/python -m tests.simulation --planned-reshapings 1000
	$(BIN)/python -m tests.simulation --kills

fleet: $(INSTALLED) ## Roll a good and a bad version across 200 namespaces, with kills
	$(BIN)/python -m benchmarks.fleet

chaos: $(INSTALLED) ## Converge stacks on a real control plane while things break
	$(BIN)/python -m benchmarks.chaos

lint: $(INSTALLED) ## Check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(INSTALLED) ## Write the CRDs, the field reference and the schema of a spec from the models
	$(BIN)/python -m hearth.api.generate

verify: $(INSTALLED) ## Fail if what `make generate` writes is stale
	$(BIN)/python -m hearth.api.generate --check

bench: $(INSTALLED) ## Run the benchmarks; CHARTS='ARCHIVE...' adds those on a real kubelet, as root
	$(BIN)/python -m benchmarks
	$(if $(CHARTS),$(BIN)/python -m benchmarks.charts --node $(CHARTS))

# The build backend is pinned too, so that installing the project downloads nothing unpinned.
lock: | $(BIN)/pip ## Bring requirements.lock up to date; UPGRADE=1 also moves existing pins
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	printf 'hatchling\neditables\n' | $(BIN)/uv pip compile --quiet pyproject.toml - --extra dev \
		--universal --python-version 3.11 --no-annotate --custom-compile-command 'make lock' \
		$(if $(UPGRADE),--upgrade) --output-file requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Hearth needs Python 3.11 or later: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv

$(INSTALLED): requirements.lock pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@$(BIN)/python -m pip check || { echo 'Is requirements.lock stale? Run: make lock'; exit 1; }
	@touch $@
