PYTHON ?= python3
BENCH_FOLDER ?= .bench
BIN := .venv/bin
NEXTSTAY := $(BIN)/nextstay
JAVA := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/java,java)

.PHONY: help install java demo test test-slow lint airflow bench docs requirements

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: .venv/installed ## Build .venv, with the nextstay command in it

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nextstay needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

java:
	@"$(JAVA)" -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])' \
		|| { echo "Java 17 or later was not found. Install it, or point JAVA_HOME at it." >&2; exit 1; }

demo: install ## Simulate a small hotel group, run its night, show results and export a campaign
	@rm -rf demo
	$(NEXTSTAY) simulate --members 2000 --out demo/input --past-sends 4 --warehouse demo/warehouse
	$(NEXTSTAY) run --input demo/input --warehouse demo/warehouse --config examples/demo.toml
	$(NEXTSTAY) sql --warehouse demo/warehouse sample_recommendations
	$(NEXTSTAY) sql --warehouse demo/warehouse sample_packages
	$(NEXTSTAY) campaign results newsletter --pooled --warehouse demo/warehouse
	$(NEXTSTAY) campaign results --all --warehouse demo/warehouse
	$(NEXTSTAY) campaign export examples/campaigns/hotels.toml --warehouse demo/warehouse --out demo/outbox
	@cp -R examples/campaigns demo/campaigns
	@printf '\nTo open the console, run this and follow the link that it prints:\n\n  %s\n' \
		'$(NEXTSTAY) serve --warehouse demo/warehouse --campaigns demo/campaigns --out demo/outbox'

# An idle thread of LightGBM or BLAS would otherwise spin on the core that another test process needs.
test test-slow: export OMP_WAIT_POLICY := passive
test test-slow: export OPENBLAS_THREAD_TIMEOUT := 4

test: java install ## Run the quick tests, which need only Python and Java
	$(BIN)/pytest -m 'not slow' --numprocesses auto --maxprocesses 4 --dist loadgroup

# Not `--dist loadgroup`: it reorders the files, and the browser's tests must come last in each process.
test-slow: java install ## Run the long sequences, the cluster, fault and browser tests, and those on real servers
	$(BIN)/pytest -m slow --numprocesses 2

lint: install ## Run ruff on everything, and import-linter and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# A task that the scheduler starts before the API server listens loses a try.
API_IS_UP := $(BIN)/python -c 'import socket, sys; sys.exit(socket.socket().connect_ex(("127.0.0.1", 8080)))'

# Not `airflow standalone`: its log servers listen on every address, and no setting changes that.
airflow: export AIRFLOW_HOME := $(CURDIR)/.airflow
airflow: export AIRFLOW__CORE__DAGS_FOLDER := $(CURDIR)/dags
airflow: export AIRFLOW__CORE__LOAD_EXAMPLES := false
airflow: export AIRFLOW__CORE__PARALLELISM := 2
airflow: export AIRFLOW__API__HOST := 127.0.0.1
airflow: export AIRFLOW__API__BASE_URL := http://127.0.0.1:8080
airflow: export AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK := false
airflow: export NEXTSTAY_INPUT ?= $(CURDIR)/demo/input
airflow: export NEXTSTAY_WAREHOUSE ?= $(CURDIR)/demo/warehouse
airflow: install ## Start a local Airflow on loopback, with our DAGs loaded
	@mkdir -p -m 700 .airflow
	$(BIN)/airflow db migrate
	@echo "Starting http://127.0.0.1:8080. The password of admin will be in .airflow/simple_auth_manager_passwords.json.generated"
	@trap 'kill $$others 2>/dev/null; wait' EXIT; trap exit INT TERM; \
		(until $(API_IS_UP); do sleep 1; done; exec $(BIN)/airflow scheduler --skip-serve-logs) & others=$$!; \
		$(BIN)/airflow dag-processor & others="$$others $$!"; \
		$(BIN)/airflow triggerer --skip-serve-logs & others="$$others $$!"; \
		$(BIN)/airflow api-server

bench: java install ## Time the night and the commands at 780,000 members, beside the peers (an hour)
	$(BIN)/python -m benchmarks.speed $(BENCH_FOLDER) $(BENCH_OPTIONS)

docs: install ## Write the pages that are generated from the schemas, the settings and the steps
	$(BIN)/python -m nextstay.analysts.reference docs

requirements: ## Pin requirements.txt from pyproject.toml (needs uv)
	uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" --output-file requirements.txt
