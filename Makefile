PYTHON ?= python3
BIN := .venv/bin
# The locks are complete, so pip resolves nothing. That also keeps out OpenVINO's telemetry package.
INSTALL := $(BIN)/python -m pip install --quiet --no-deps
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header \
	--no-annotate --no-emit-package openvino-telemetry
BROWSER_TEST := tests/console/test_browser.py
# Many images set this, and every process of the tests would then compile PyTorch or gRPC anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test lint up console-check cluster-check deploy-check compose servers stubs lock

demo: install
	$(BIN)/yardwatch demo

install: .venv/.runtime

test: .venv/.dev
	@$(MAKE) --silent servers || echo "The tests that need those servers will be skipped."
	@# Side by side: the training tests compute, while the others mostly wait for servers.
	OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/training > .venv/training.log 2>&1 & \
		$(BIN)/pytest --ignore tests/training --ignore $(BROWSER_TEST); others=$$?; \
		wait $$!; training=$$?; cat .venv/training.log; exit $$((others | training))

# It needs Chromium, which tests/console/install.sh installs on Debian.
console-check: .venv/.dev
	CI=true $(BIN)/pytest -q $(BROWSER_TEST)

up: .venv/.services servers
	$(BIN)/python -m deploy.local.up $(SITE)

cluster-check: .venv/.services servers
	$(BIN)/python -m deploy.local.check

deploy-check: .venv/.services servers
	$(BIN)/python -m deploy.check

compose:
	@grep -qs ^YARDWATCH_TOKEN= .env || (umask 077; printf '\nYARDWATCH_TOKEN=%s\n' $$(openssl rand -hex 16) >> .env)
	docker compose up --build --wait
	@echo "Follow the alerts: docker compose exec alerting yardwatch alerts tail --from-start"

servers:
	@deploy/local/install.sh > /dev/null

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# After changing proto/.
STUBS ?= services
stubs: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto --python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) --grpc_python_out=$(STUBS) --mypy_grpc_out=quiet:$(STUBS) \
		proto/yardwatch/v1/*.proto

# After changing the dependencies in pyproject.toml. Needs uv.
lock:
	$(LOCK) --all-extras --group dev --output-file requirements/dev.txt
	$(LOCK) --extra services --constraint requirements/dev.txt --output-file requirements/services.txt
	$(LOCK) --constraint requirements/dev.txt --output-file requirements/runtime.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: requirements/runtime.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --requirement $< --editable .
	$(BIN)/python -m compileall -q services
	$(BIN)/python -m yardwatch.detection.warm_up
	touch $@

.venv/.services: requirements/services.txt .venv/.runtime
	$(INSTALL) --requirement $<
	touch $@

.venv/.dev: requirements/dev.txt .venv/.runtime
	$(INSTALL) --no-compile --requirement $<
	touch $@
