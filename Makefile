# docs/development.md describes these targets. Tools go into .tools/.

GOLANGCI_LINT := 2.12.2
GOTESTSUM     := v1.13.0
SQLC          := v1.31.1

# PKG and ARGS narrow a run: make test PKG=./internal/platform/store ARGS='-run Vote'
PKG  ?= ./...
ARGS ?=

BIN        := .tools/bin
GO_INSTALL := CGO_ENABLED=0 GOBIN="$(CURDIR)/$(BIN)" go install
PYTHON     := .tools/python
PY_FILES    = $(wildcard $(shell git ls-files --cached --others --exclude-standard '*.py'))
PY_SOURCES  = $(filter-out bench/peers/%,$(PY_FILES))
CONSOLE    := internal/web/console
NODE       := PATH="$(CURDIR)/$(BIN):$$PATH"
RUFF       := $(PYTHON)/lint/bin/ruff --config bench/pyproject.toml

# golangci-lint keys its cache by content, but stores findings with their paths. Shared between
# checkouts, it replays those of one that is gone, and then cannot tell which files are generated.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

.PHONY: build test test-all quick golden stored-database faults bench bench-arena bench-compare bench-gateway bench-rating bench-quantize bench-reward peers kserve lint fmt generate release

build:
	CGO_ENABLED=0 go build -trimpath -o gauntlet ./cmd/gauntlet

release:
	@scripts/release

test: .tools/gotestsum@$(GOTESTSUM)
	@scripts/with-real-things --quick scripts/run-tests -count=1 $(PKG) $(ARGS)

test-all: .tools/gotestsum@$(GOTESTSUM)
	GOOS=darwin GOARCH=arm64 go build ./...
	@scripts/with-real-things scripts/run-tests --race -count=1 $(PKG) $(ARGS)

quick: .tools/gotestsum@$(GOTESTSUM)
	@scripts/run-tests $(PKG) $(ARGS)

golden: export GAUNTLET_TEST_UPDATE = 1
golden: .tools/gotestsum@$(GOTESTSUM)
	@scripts/with-real-things scripts/run-tests -count=1 $(PKG) $(ARGS)

KILLS ?= 200
SEED  ?= $(shell date +%s)

faults: SEED := $(SEED)
faults:
	@echo "To repeat this run: make faults SEED=$(SEED) KILLS=$(KILLS)"
	@go test -count=1 ./internal/serving/reply -run Garbage -rapid.seed $(SEED) -rapid.checks 10000
	@scripts/with-real-things go test -count=1 -v -timeout 0 ./e2e -run KillsAtRandom -faults.seed $(SEED) -faults.kills $(KILLS)

stored-database:
	@scripts/with-real-things go test -count=1 ./e2e -run TestEveryFormat -store-format

bench:
	@scripts/with-real-things go test -p 1 -run '^$$' -bench . -benchmem $(PKG) $(ARGS)

bench-arena: build
	@go run ./bench/arena $(ARGS)

bench-compare: build
	@go run ./bench/compare $(ARGS)

bench-gateway: build $(PYTHON)/gateway/installed
	@go run ./bench/gateway -litellm $(PYTHON)/gateway/bin/litellm $(ARGS)

bench-rating: build $(PYTHON)/rating/installed
	@$(PYTHON)/rating/bin/python bench/rating/compare.py --gauntlet ./gauntlet $(ARGS)

bench-quantize: build $(PYTHON)/peers/installed
	@$(PYTHON)/peers/bin/python bench/quantize/compare.py --gauntlet ./gauntlet $(ARGS)

bench-reward: build $(PYTHON)/peers/installed
	@$(PYTHON)/peers/bin/python bench/reward/best_of.py --gauntlet ./gauntlet $(ARGS)

peers: build $(PYTHON)/peers/installed
	@scripts/with-real-things $(PYTHON)/peers/bin/pytest -c bench/pyproject.toml bench/peers $(ARGS)

KSERVE := github.com/kserve/kserve

kserve: export GAUNTLET_TEST_KSERVE = $(CURDIR)/$(BIN)/kserve-manager
kserve: $(BIN)/kserve-manager
	@GAUNTLET_TEST_KSERVE_SOURCE="$$(go list -C tools/kserve -m -f '{{.Dir}}' $(KSERVE))" scripts/with-real-things \
		go test -count=1 -tags kserve -exec "'$(CURDIR)/scripts/with-only-loopback'" ./internal/serving/fleet/kserve -run KServesController $(ARGS)

$(BIN)/kserve-manager: tools/kserve/go.mod
	CGO_ENABLED=0 go build -C tools/kserve -o "$(CURDIR)/$@" $(KSERVE)/cmd/manager

lint: .tools/golangci-lint@$(GOLANGCI_LINT) $(BIN)/shellcheck $(PYTHON)/lint/installed .tools/node/installed
	go vet -tags peers,kserve $(PKG)
	$(BIN)/golangci-lint run --allow-parallel-runners $(PKG)
	$(BIN)/shellcheck --external-sources .ci/run scripts/*
	$(RUFF) check --no-cache $(PY_FILES)
	$(RUFF) format --no-cache --diff $(PY_FILES)
	$(PYTHON)/lint/bin/mypy --config-file bench/pyproject.toml $(PY_SOURCES)
	$(NODE) .tools/node/node_modules/.bin/eslint --config .tools/node/eslint.config.mjs $(CONSOLE)/static/*.js
	$(NODE) .tools/node/node_modules/.bin/tsc --noEmit --strict --allowJs --checkJs --target es2022 $(CONSOLE)/static/*.js $(CONSOLE)/lint/*.d.ts

fmt: .tools/golangci-lint@$(GOLANGCI_LINT) $(PYTHON)/lint/installed
	$(BIN)/golangci-lint fmt $(PKG)
	$(RUFF) format --no-cache $(PY_FILES)

generate: .tools/sqlc@$(SQLC)
	$(BIN)/sqlc generate
	go tool templ generate

# Each of these files records the version of a tool that is in $(BIN).

.tools/gotestsum@$(GOTESTSUM):
	$(GO_INSTALL) gotest.tools/gotestsum@$(GOTESTSUM)
	@rm -f .tools/gotestsum@* && touch $@

.tools/sqlc@$(SQLC):
	$(GO_INSTALL) github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC)
	@rm -f .tools/sqlc@* && touch $@

.tools/golangci-lint@$(GOLANGCI_LINT):
	scripts/install-tool golangci-lint $(GOLANGCI_LINT)
	@rm -f .tools/golangci-lint@* && touch $@

$(BIN)/shellcheck:
	scripts/install-tool shellcheck

.tools/node/installed: $(CONSOLE)/lint/package.json $(CONSOLE)/lint/eslint.config.mjs
	command -v npm >/dev/null || scripts/install-tool nodejs
	mkdir -p $(@D) && cp $^ $(@D)
	$(NODE) npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-package-lock
	@touch $@

# Each file in bench/requirements/ gives a Python environment of its name.
$(PYTHON)/%/installed: bench/requirements/%.txt
	scripts/python-env $(@D) $<
	@touch $@
