export CGO_ENABLED ?= 0
# Without a debugger's tables, a first build is quicker. Stack traces and profiles need none.
export GOFLAGS := $(filter-out -gcflags=all=-dwarf=false -ldflags=-w,$(shell go env GOFLAGS)) -gcflags=all=-dwarf=false -ldflags=-w
MAKEFLAGS += --no-print-directory

.PHONY: help build install demo test test-long lint clean bin/fetch fetch-engine fetch-all run-tests

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

build: ## Build bin/kubetoll
	go build -o bin/kubetoll ./cmd/kubetoll

install: ## Install kubetoll into Go's bin folder
	go install ./cmd/kubetoll

# Here and in `test`, downloads run while Go compiles.
demo: bin/fetch ## Bill a bundled recording of a real control plane
	@$(MAKE) -j2 build fetch-engine
	@bin/kubetoll demo

test: bin/fetch ## Run all tests, on real services, which are fetched once
	@$(MAKE) -j2 fetch-all run-tests

test-long: ## Run them with the long forms too, which take many minutes
	@$(MAKE) test TESTFLAGS="-tags long -timeout 3h $(TESTFLAGS)"

# A cache shared with another checkout replays that one's paths, where nolint comments may not be found.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: bin/fetch ## Run go vet and golangci-lint on all code and tests
	go vet -tags long ./...
	"$$(bin/fetch golangci-lint)" run

clean: ## Delete what was built
	rm -rf bin dist

bin/fetch:
	@test -x $@ || echo "Compiling. The first time takes a minute or two." >&2
	@go build -o $@ ./internal/testbed/fetch

fetch-engine:
	@bin/fetch engine >/dev/null

fetch-all:
	@bin/fetch >/dev/null

# Tests wait a good deal, so three packages at a time keep two cores busy.
run-tests:
	go test -vet=off -p 3 -timeout 30m $(TESTFLAGS) ./...
