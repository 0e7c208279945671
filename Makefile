PYTHON ?= python3
BIN := .venv/bin
# Runs a command with Node and the npm packages, which it installs first.
NODE_TOOL := $(BIN)/python -m tools.node

.PHONY: help run run-cluster shop chat test lint programs chromium schemas bundles client bench torture fuzz

help: ## List these targets. Pass flags to any of them as in: make run ARGS="--port 9000"
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: .venv/runtime-installed | .env ## Serve manifests/ on port 8000, embedded
	@$(BIN)/rbs-core serve manifests --print-mail $(ARGS)

run-cluster: .venv/dev-installed | .env ## The same with two workers, on a MongoDB and a Redis that it starts
	@$(BIN)/python -m tools.run_cluster $(ARGS)

shop: .venv/dev-installed examples/shop/.env ## Run the example shop and its services, reloaded on edits
	@cd examples/shop && ../../$(BIN)/rbs-core dev $(ARGS)

examples/shop/.env: | .venv/dev-installed
	@$(BIN)/rbs-core init examples/shop --secrets
	@$(BIN)/python -c 'import secrets; print("PAYMENT_SECRET=" + secrets.token_hex(32))' >> $@

chat: .venv/dev-installed examples/chat/.env ## Run the example chat app, and print its address
	@PATH="$(CURDIR)/$(BIN):$$PATH" $(NODE_TOOL) npm run --silent dev --workspace examples/chat -- $(ARGS)

examples/chat/.env: | .venv/dev-installed
	@$(BIN)/rbs-core init examples/chat --secrets

# A module stays on one worker, since its tests share a server. Much of their time is waiting.
# Under PYTHONDONTWRITEBYTECODE, each of the many servers would compile the source again.
test: .venv/dev-installed ## Run every test, in both modes
	$(BIN)/python -m compileall -q rbs_core tools torture tests/support
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/dev-installed ## Run ruff, strict mypy, import-linter, Biome and strict tsc
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NODE_TOOL) biome check --error-on-warnings
	$(NODE_TOOL) npm run --silent typecheck --workspaces

# The tests install these when they first need them. CI does it ahead.
programs: .venv/dev-installed
	$(BIN)/python -m tools.programs

chromium: .venv/dev-installed
	$(BIN)/python -m tools.browser

bench: .venv/dev-installed ## Run every benchmark, or some: make bench ARGS="peers --quick"
	$(BIN)/python -m benchmarks $(ARGS)

torture: .venv/dev-installed ## Kill and freeze every part under load, and check that nothing was lost
	$(BIN)/python -m torture cluster $(ARGS)
	$(BIN)/python -m torture embedded $(ARGS)

fuzz: .venv/dev-installed ## Run the fuzz tests with 40 times the inputs: make fuzz ARGS="--hypothesis-seed 1"
	$(BIN)/pytest tests/fuzz --hypothesis-profile thorough --timeout 3600 $(ARGS)

# The token that opens the console.
.env:
	@umask 077 && $(PYTHON) -c 'import secrets; print("RBS_ADMIN_TOKEN=" + secrets.token_hex(32))' > $@

schemas: .venv/dev-installed ## Write schemas/ and the reference of actions again from the source
	$(BIN)/python -m tools.schemas

bundles: .venv/dev-installed ## Build the files under /sdk/ again from the TypeScript client
	$(NODE_TOOL) node clients/typescript/bundle.js

client: .venv/dev-installed ## Pack the TypeScript client into dist/, for npm to install
	@mkdir -p dist
	$(NODE_TOOL) npm pack --silent --workspace clients/typescript --pack-destination dist

.venv/runtime-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@ .venv/runtime-installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("rbs-core needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
