# Each target installs what it needs into $(VENV), so Python 3.11 or later and make are enough.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python infra/install.py --quiet --constraint constraints.txt
# Where Python is told to write no bytecode, every process that a test starts would compile anew.
unexport PYTHONDONTWRITEBYTECODE
COMPOSE ?= docker compose
AGENT ?= example.yaml
# Tests often wait for servers, so three keep two cores busy.
WORKERS ?= 3
# In CI a test fails for lack of its program. Elsewhere the large and rarely needed ones are skipped.
PROGRAMS ?= nats-server nats-server-current mongod postgres prometheus oidc-provider axe-core \
	$(if $(filter true 1,$(CI)),mailpit docker-compose llama-server)
# Those that depend on how NATS behaves.
NATS_TESTS := tests/shared/host tests/system/stack tests/shared/store/test_moving.py \
	--ignore tests/system/stack/test_run.py --ignore tests/system/stack/test_memory_and_model_fail.py
# Compose prefers the shell's variables to `.env`, but the shell's are meant for another Volition.
FROM_DOTENV := NATS_URL MONGO_URL QDRANT_URL PORT PUBLISHED_ON_LOOPBACK
PUBLISHED_PORT = $(or $(shell sed -n 's/^VOLITION_PORT=[^0-9]*\([0-9]*\).*/\1/p' .env 2>/dev/null),8710)

.PHONY: help demo check test-quick test test-nats lint chaos bench up down servers pins

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.runtime ## tell a short story, with no server, key or model
	@$(BIN)/volition demo

check: $(VENV)/.development ## lint and test-quick, side by side
	@$(MAKE) --no-print-directory --keep-going --jobs 2 lint test-quick

test-quick: $(VENV)/.development ## run the tests that start no server or process, and are not slow
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m 'not servers and not slow' $(ARGS)

test: $(VENV)/.development servers ## run all the tests; ARGS go to pytest
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-nats: ## run the tests of the stack again, on a current NATS
	TEST_NATS_SERVER=nats-server-current $(MAKE) test ARGS="$(NATS_TESTS) -k 'not embedded' $(ARGS)"

lint: $(VENV)/.development ## check style, types and imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

chaos: $(VENV)/.development servers ## run the long fault test
	$(BIN)/python -m tests.system.chaos $(ARGS)

bench: PROGRAMS += temporal restate-server
bench: $(VENV)/.development servers ## measure throughput and delay
	$(BIN)/python -m benchmarks $(ARGS)

up: ## start the stack in Docker, with an example agent; it passes on VOLITION_API_KEY
	env $(FROM_DOTENV:%=-u VOLITION_%) $(COMPOSE) up --build --detach --wait
	$(COMPOSE) exec -T $(if $(VOLITION_API_KEY),--env VOLITION_API_KEY) gateway volition deploy /agents/$(AGENT)
	@echo "Volition is at http://127.0.0.1:$(PUBLISHED_PORT)"

down: ## stop the stack, and keep its data
	$(COMPOSE) down

servers: ## fetch the servers that tests run, where they are not installed
	@$(PYTHON) infra/fetch_servers.py $(PROGRAMS) || echo "Tests that need it cannot run." >&2

pins: ## pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/python -m pip install --quiet --no-compile --editable '.[dev]'
	.venv-pins/bin/python -m pip freeze --exclude-editable > .venv-pins/pins
	{ head -n 1 constraints.txt; cat .venv-pins/pins; } > .venv-pins/constraints.txt
	mv .venv-pins/constraints.txt constraints.txt
	rm -r .venv-pins

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Volition needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install -qq --disable-pip-version-check --constraint constraints.txt uv

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Volition into $(VENV)" >&2
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Volition and its development tools into $(VENV)" >&2
	@$(INSTALL) --compile-bytecode --editable '.[dev]'
	@touch $@ $(VENV)/.runtime
