PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Many tests start a new process, which is far slower without bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow

demo: .venv/installed
	@$(BIN)/rankwise demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(BIN)/python -m tests.report.browser || echo "No Chromium: the browser tests will be skipped."
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[dev]'
	@touch $@ .venv/installed

.PHONY: test-package test-lowest test-highest constraints

# Builds the package, installs it with no extras, and runs the demo from another folder.
test-package: .venv/installed-dev
	$(BIN)/pytest tests/check_package.py

# The tests in a fresh environment, with the oldest or the newest dependencies that pyproject.toml
# allows. To choose the Python or the tests: make test-highest PYTHON=python3.13 ARGS=tests/cli
test-lowest: RESOLUTION = lowest-direct
test-highest: RESOLUTION = highest
test-lowest test-highest: test-%:
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet uv
	.venv-$*/bin/uv pip install --quiet --python .venv-$* --resolution $(RESOLUTION) \
	    --refresh-package rankwise '.[dev]'
	.venv-$*/bin/pytest $(ARGS)

# Once `make test-highest` passes, this makes its versions the ones that we install and test.
constraints:
	.venv-highest/bin/uv pip freeze --quiet --python .venv-highest \
	    | grep -Ev '^(pip|rankwise|setuptools|uv)[ =]' > constraints.txt

.PHONY: test-databases

# Runs the rules' SQL on PostgreSQL and MySQL, which micromamba installs, and on MariaDB if
# mariadbd is on the PATH. Each server is started for the test, and listens on a socket file only.
# It also runs them on a local Spark, which needs Java 17 or later.
test-databases: .venv/installed-dev .venv-databases/bin/mysqld
	$(INSTALL) --editable '.[databases]'
	PATH="$$PATH:$(CURDIR)/.venv-databases/bin" $(BIN)/pytest tests/rules/check_databases.py

.venv-databases/bin/mysqld:
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-databases --channel conda-forge \
	    postgresql mysql-server

.PHONY: bench bench-explain bench-streaming bench-scorecard bench-pysubgroup
.PHONY: bench-predict bench-fitting bench-first-run bench-leaderboard bench-growth coverage rounds

bench: bench-explain bench-streaming bench-scorecard bench-predict
bench: bench-fitting bench-first-run bench-segments bench-leaderboard bench-growth

bench-explain: .venv/installed .venv-rusket/installed .venv-pyfim/installed
	@$(BIN)/python -m benchmarks.explain

bench-streaming: .venv/installed
	@$(BIN)/python -m benchmarks.explain streaming csv saving

bench-scorecard: .venv/installed
	@$(BIN)/python -m benchmarks.explain scorecard

# It is far slower than the other peers, so `make bench` leaves it out.
bench-pysubgroup: .venv/installed .venv-pysubgroup/installed
	@$(BIN)/python -m benchmarks.explain apriori

bench-predict: .venv/installed-dev .venv-sklr/installed
	@$(BIN)/python -m benchmarks.predict

bench-fitting: .venv/installed-summaries
	@status=0; for part in fitting linear; do \
	    $(BIN)/python -m benchmarks.$$part || status=1; done; exit $$status

bench-first-run: .venv/installed
	@$(BIN)/python -m benchmarks.first_run

bench-leaderboard: .venv/installed .venv-evalica/installed .venv-arena-rank/installed
	@$(BIN)/python -m benchmarks.leaderboard

bench-growth: .venv/installed
	@$(BIN)/python -m benchmarks.growth

# How often a leaderboard's intervals hold the truth. A light run: make coverage ARGS='--runs 20'
coverage: .venv/installed
	@$(BIN)/python -m benchmarks.leaderboard.coverage $(ARGS)

# How often planned votes find the best label. A light run: make rounds ARGS='--runs 20'
rounds: .venv/installed
	@$(BIN)/python -m benchmarks.leaderboard.rounds $(ARGS)

# scikit-lr needs Python 3.13.
PYTHON313 ?= python3.13
.venv-sklr/installed: override PYTHON = $(PYTHON313)

# Each peer has an environment of its own, because their requirements conflict.
.venv-%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@

.PHONY: papers

# A light run: make papers ARGS='--sets iris wine --repeats 1'
papers: .venv/installed-papers
	@$(BIN)/python -m benchmarks.papers $(ARGS)

.venv/installed-papers: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[papers]'
	@touch $@ .venv/installed

.PHONY: trust

# A light run: make trust ARGS='--runs 20'
trust: .venv/installed
	@$(BIN)/python -m benchmarks.trust $(ARGS)

.PHONY: summaries

# A light run: make summaries ARGS='--tables cwur heart'
summaries: .venv/installed-summaries
	@$(BIN)/python -m benchmarks.summaries $(ARGS)

.venv/installed-summaries: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[summaries]'
	@touch $@ .venv/installed

.PHONY: reasons

reasons: .venv/installed-summaries
	@status=0; for part in new_rows drivers gains audit_and_check; do \
	    $(BIN)/python -m benchmarks.$$part || status=1; done; exit $$status

.PHONY: uncertainty

# A light run: make uncertainty ARGS='--tables multilabel'
uncertainty: .venv/installed
	@$(BIN)/python -m benchmarks.uncertainty $(ARGS)

.PHONY: choosing

choosing: .venv/installed
	@status=0; for part in ties routing 'choosing budgets' 'choosing chances'; do \
	    $(BIN)/python -m benchmarks.$$part || status=1; done; exit $$status

.PHONY: bench-segments segments

bench-segments: .venv/installed
	@$(BIN)/python -m benchmarks.segments --parts speed

# A light run: make segments ARGS='--runs 20'
segments: .venv/installed
	@$(BIN)/python -m benchmarks.segments $(ARGS)

.PHONY: picture

picture: .venv/installed-dev
	$(BIN)/python -m tests.report.browser
	$(BIN)/python -m tests.report.picture

.PHONY: accuracy

accuracy: .venv/installed
	@$(BIN)/python -m benchmarks.accuracy $(ARGS)

.PHONY: scores

# A light run: make scores ARGS='mip-2016 amination'
scores: .venv/installed
	@$(BIN)/python -m benchmarks.scores $(ARGS)

.PHONY: release-check

# Compares the results of the working tree with those of the release.
# A light run: make release-check ARGS='--keep path/to/recording --parts files'
release-check: .venv/installed-dev
	@$(BIN)/python -m benchmarks.release $(ARGS)
