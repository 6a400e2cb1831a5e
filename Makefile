PYTHON ?= python3
BIN := .venv/bin
# The folder of labelled sets that the benchmarks read; see docs/benchmarks.md.
DATA ?= ../shared/data

.PHONY: help install demo test lint chaos soak bench bench-peers bench-quality bench-online \
	bench-families bench-scale bench-training bench-interfaces lock

help: ## List the targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 16

install: .venv/installed ## Install into .venv, which leaves .venv/bin/textshoal

demo: install ## Run the whole job on a sample
	$(BIN)/textshoal demo

# Two workers, as the tests spend half their time waiting. A file's tests share costly fixtures.
test: .venv/installed-dev ## Run the tests, against a real broker and Spark
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev ## Check style, types and the layers of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/installed-dev ## Long tests: kills, a full disk, a Spark cluster, S3, installs
	$(BIN)/pytest -m chaos -s

soak: .venv/installed-dev ## A thousand micro-batches, and twenty swaps of the model
	$(BIN)/pytest -m soak -s

bench: install ## Backlog, latency and memory beside Spark NLP and the stock job
	$(BIN)/python -m benchmarks.speed --data $(DATA)

bench-peers: install .venv-peers/installed ## Every streaming path beside its peers
	$(BIN)/python -m benchmarks.speed --data $(DATA) --sets agnews-test stackoverflow 20ng-test \
		--parts backlog latency more-peers vectors lda

bench-training: install .venv-peers/installed ## train beside BERTopic, tune beside a loop of fits
	$(BIN)/python -m benchmarks.training --data $(DATA)

bench-interfaces: install ## Every interface on 100 to 100,000 documents
	$(BIN)/python -m benchmarks.interfaces --data $(DATA)

bench-quality: install .venv-peers/installed ## Cluster quality beside BERTopic and UMAP
	$(BIN)/python -m benchmarks.quality --data $(DATA)

bench-online: install .venv-peers/installed ## Learning on the stream beside River and BERTopic
	$(BIN)/python -m benchmarks.online --data $(DATA)

bench-families: install ## NMI of each feature family
	$(BIN)/python -m benchmarks.families --data $(DATA)

bench-scale: install ## Training on up to a million rows
	$(BIN)/python -m benchmarks.scale --data $(DATA)

lock: .venv/installed-dev ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--upgrade --no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --python .venv --compile-bytecode --constraint requirements.lock --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --python .venv --compile-bytecode --constraint requirements.lock --editable '.[dev]'
	@touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python .venv .venv-peers
	$(BIN)/uv pip install --python .venv-peers --compile-bytecode --requirements $<
	@touch $@
