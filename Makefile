# PKGS narrows test, lint, fmt and vet, as in: make test PKGS=./runtime/...
PKGS ?= ./...

# The race detector needs cgo, so it is on only where there is a C compiler. RACE= turns it off.
RACE ?= $(shell command -v "$$(go env CC | cut -d' ' -f1)" >/dev/null 2>&1 && echo -race)

# Go's own stamp is missing under -buildvcs=false, so the commit is passed in.
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)

# The linter has a modfile of its own, so that it cannot move muster's versions.
LINTER := go tool -modfile=.ci/lint.mod golangci-lint

.PHONY: build test test-agents record-agents lint fmt vet docs

build:
	CGO_ENABLED=0 go build -ldflags '-s -w -X main.commit=$(COMMIT)' -o bin/muster ./cmd/muster

test:
	CGO_ENABLED=$(if $(RACE),1,0) go test $(RACE) -timeout 20m $(PKGS)

# These install the pinned agent CLIs. ARGS goes to the tests, as in: ARGS='-test.run=Conformance/pi'
test-agents:
	.ci/test-agents ./runtime/conformance $(ARGS)

record-agents:
	.ci/test-agents ./agents/drivers -test.run=Replay -record $(ARGS)

lint:
	$(LINTER) run $(PKGS)

fmt:
	$(LINTER) fmt $(PKGS)

vet:
	go vet $(PKGS)

docs:
	go test ./cmd/muster/internal/cli -run TestReferenceIsFresh -update
