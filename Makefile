# PKGS narrows test, lint, fmt and vet, as in: make test PKGS=./runtime/...
# Go's ./... skips folders named testdata, where the tests' shared fixtures are. ./runtime comes first, as its tests take longest.
PKGS ?= ./runtime ./... ./testdata/fleettest ./testdata/githubtest ./testdata/gridtest ./testdata/poll ./testdata/vterm

# RACE=-race turns the race detector on, as .ci/run does. It needs a C compiler, and more than doubles the time.
RACE ?=

# ALL=1 adds the tests that take longest, as .ci/run does.
ALL ?=

# Go's own stamp is missing under -buildvcs=false, so the commit is passed in.
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)

# The linter has a modfile of its own, so that it cannot move muster's versions.
LINTER := go tool -modfile=.ci/lint.mod golangci-lint
GORELEASER := go tool -modfile=.ci/dist.mod goreleaser

# The version in the names of the packages. With no tag, it sorts by the time of the commit.
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --exact-match --match='v*' 2>/dev/null || \
	TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0.0-%cd.g%h))

# The seed of the crash test's choices, and how many processes it kills.
SEED ?= 1
KILLS ?= 1000

.PHONY: build dist bench soak soak-grid soak-agents fuzz test test-grid test-sandbox test-agents test-live record-agents lint fmt vet docs pictures

build:
	CGO_ENABLED=0 go build -ldflags '-s -w -X main.commit=$(COMMIT)' -o bin/ ./cmd/muster ./cmd/muster-grid

dist:
	VERSION=$(VERSION) COMMIT=$(COMMIT) $(GORELEASER) release --snapshot --clean --timeout 2h

# ARGS goes to muster-bench, as in: ARGS='--case launch,steer --repeats 9'
bench: build
	CGO_ENABLED=0 go run ./cmd/muster-bench $(ARGS)
	CGO_ENABLED=0 go test ./tui -run '^$$' -bench . -timeout 30m
	CGO_ENABLED=0 go test ./runtime -run '^$$' -bench Backlog
	CGO_ENABLED=0 go test ./runtime/grid -run '^$$' -bench . -benchtime 1x -timeout 30m

soak:
	go test ./runtime/crash -v -count 1 -timeout 2h -kills $(KILLS) -seed $(SEED)

soak-grid:
	go test ./runtime/grid -v -count 1 -timeout 4h -run Crashes -slow -kills $(KILLS) -seed $(SEED)

soak-agents:
	.ci/test-agents ./runtime/crash -test.v -test.timeout 2h -kills $(KILLS) -seed $(SEED)

# Go fuzzes one target at a time. FUZZTIME is for each.
FUZZTIME ?= 1m
fuzz:
	git grep -oE '^func Fuzz[A-Za-z0-9]+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

# Many tests wait for a process or a timeout, so one more than the cores keeps those busy. The detector does that by itself.
AT_ONCE = $(shell expr "$$(getconf _NPROCESSORS_ONLN)" + 1)
# A higher GOGC speeds up the linking of each package's tests.
test:
	$(if $(RACE),CGO_ENABLED=1,CGO_ENABLED=0 GOGC=400) go test $(or $(RACE),-p $(AT_ONCE) -parallel $(AT_ONCE)) $(if $(ALL),,-short) -timeout 20m $(PKGS)
	@command -v gh >/dev/null || echo "gh is not installed, so the tests of pull requests were skipped"
	@bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null || echo "bubblewrap is missing or cannot start, so the tests of the sandbox were skipped"

# With -slow, the tests also wait for leases to lapse and for a cluster to form, and part machines in network namespaces.
test-grid:
	CGO_ENABLED=0 go test ./runtime/grid -count 1 -timeout 20m -parallel 3 -slow

# The sandbox differs for root, so this runs its tests as whichever of the two you are not. It needs root or sudo.
test-sandbox:
	.ci/test-sandbox

# These install the pinned agent CLIs. ARGS goes to the tests, as in: ARGS=-test.run=Conformance/pi
# The shell reads ARGS, so quote a pattern inside it.
test-agents:
	.ci/test-agents ./runtime/conformance $(ARGS)

# This calls real services with your keys and logins, and spends money. ARGS picks some, as in: ARGS='openai claude=sonnet'
test-live: build
	CGO_ENABLED=0 go run ./cmd/muster-live $(ARGS)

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

# The manual's pictures are screens of the demo, which takes about a minute to play.
pictures:
	go test ./cmd/muster -run TestTakeTheManualsPictures -count 1 -pictures
