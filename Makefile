GO ?= go
LINT_VERSION := v2.12.2
LINT ?= bin/golangci-lint-$(LINT_VERSION)
# Every target compiles in the same way, so that they all share the build cache. Only -race needs cgo.
export CGO_ENABLED := $(if $(findstring -race,$(TESTFLAGS)),1,0)
export GOFLAGS := $(shell $(GO) env GOFLAGS) -trimpath
# The linter's cache holds absolute paths, so one that checkouts shared would give each the other's findings.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
# RAPID_SEED=0 gives the property tests a random seed.
export RAPID_SEED ?= 1
RUN := $(GO) run
BUILD := $(GO) build -ldflags='-s -w'
HOST := $(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
# The system that a file's name stands for.
SYSTEM = GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))
LEXER := ./internal/ui/page/highlight/internal/lexer
# The folder with biome and tsc, for the page's script.
PAGE_TOOLS ?= /opt/berth-page/node_modules/.bin
RELEASE ?= --snapshot
# Many tests wait more than they work, so more of them run at once than there are cores. `make check` runs vet.
TEST = $(GO) test -count=1 -vet=off -parallel 6 $(TESTFLAGS)
# The packages of which the quick set leaves some tests out.
SLOW_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' 'testenv\.(Slow|NeedServer)\b' .)))
# The files of the end-to-end tests that cover the main job.
MAIN_TESTS := $(addsuffix _test.go,run provider approval secrets review verify delegate attempts background chat \
	repo_checkpoints repo_merge)
# The folder with the newest git, and the files of the end-to-end tests that run on it too.
NEWEST_GIT ?= /opt/berth-git/bin
REPO_TESTS := repo_*_test.go merge*_test.go review*_test.go
# A pattern for the names of the end-to-end tests in some files.
TESTS_IN = ^($(shell cd internal/dev/e2e && grep -ho '^func Test[A-Za-z0-9_]*' $(1) | cut -c6- | paste -sd '|' -))$$

.PHONY: build carried demo picture test test-all test-newest-git soak check check-page check-macos bench peers manual licences release clean always

build: carried
	$(BUILD) -tags guests -o bin/berth ./cmd/berth

# The programs that go into berth.
carried: $(addprefix backends/built/,$(sort linux-amd64 linux-arm64 $(HOST))) internal/program/built/$(HOST)

backends/built/%: always
	$(SYSTEM) $(BUILD) -o $@ ./cmd/berth-guest

internal/program/built/%: always
	$(SYSTEM) $(BUILD) -tags grpcnotrace -o $(@D)/modal-$* ./backends/modal/internal/bridge
	$(SYSTEM) $(BUILD) -o $(@D)/lexer-$* $(LEXER)
	gzip -nf $(@D)/modal-$* $(@D)/lexer-$*

demo: build
	@$(RUN) ./internal/dev/demo bin/berth

# The README's picture. It needs tmux.
picture: build
	@$(RUN) ./internal/dev/demo -picture docs/chat.svg bin/berth

# The quick set, which starts no server. For the race detector: make test TESTFLAGS=-race
test:
	$(TEST) -short $$($(GO) list ./... | grep -v /internal/dev/e2e)
	@echo 'the end-to-end tests of the main job'
	@$(TEST) -short -run '$(call TESTS_IN,$(MAIN_TESTS))' ./internal/dev/e2e

# The longest package starts first, and the others run beside it.
test-all: test
	$(TEST) -timeout 50m ./internal/dev/e2e $(SLOW_PACKAGES)

# To be quick, only the tests of transfers have subtests on SSH, and none on Docker, for which
# the host's git does the same. The tests of scale are left out.
test-newest-git:
	$(NEWEST_GIT)/git version
	export PATH="$(NEWEST_GIT):$$PATH" TEST_NEWEST_GIT=1 TEST_HISTORIES=4; \
	$(TEST) ./internal/git ./worktree/... && \
	$(TEST) -timeout 20m -short -run '$(call TESTS_IN,$(REPO_TESTS))' -skip 'Thousands|Sixteen|RandomChanges' ./internal/dev/e2e && \
	$(TEST) -run '$(call TESTS_IN,transfer*_test.go)' -skip '/^(docker|busybox)$$' ./internal/dev/e2e

# As root. For other faults: make soak TEST_SEED=2
soak:
	TEST_NO_SKIP=1 TEST_SOAK_SECONDS=600 TEST_SOAK_SESSIONS=32 $(GO) run ./internal/dev/lab/withdocker \
		$(GO) test -count=1 -timeout 60m -v -run TestFaultSoak ./internal/dev/e2e

check: $(LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	GOOS=darwin $(GO) vet ./cmd/berth-guest ./backends/guest ./backends/change
	$(LINT) run

check-page:
	cd internal/ui/page && $(PAGE_TOOLS)/biome ci --error-on-warnings && $(PAGE_TOOLS)/tsc

check-macos:
	GOOS=darwin $(GO) vet ./cmd/... ./backends/... ./worktree/... ./internal/config/... ./internal/ui/...

bin/golangci-lint-$(LINT_VERSION):
	GOBIN=$(CURDIR)/bin $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

# For one part: make bench BENCH=kubernetes. The part named hosted installs Codex from npm.
bench: build
ifneq ($(BENCH),hosted)
	@$(RUN) ./internal/dev/bench bin/berth $(filter-out hosted,$(BENCH))
endif
ifneq ($(filter hosted,$(or $(BENCH),hosted)),)
	@$(RUN) ./internal/dev/bench/peers -only hosted bin/berth
endif

# Beside Codex and pi, from npm. For less: make peers PEERS='-only steps -rounds 1'
peers: build
	@$(RUN) ./internal/dev/bench/peers $(PEERS) bin/berth

# The man page and the shells' completions.
manual: build
	mkdir -p bin/share
	bin/berth manual >bin/share/berth.1
	gzip -9nf bin/share/berth.1
	for shell in bash zsh fish; do bin/berth completion $$shell >bin/share/berth.$$shell || exit; done

# Those of Go and of the libraries in the program, which ask to go along with it.
licences:
	mkdir -p bin/share
	$(GO) list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/berth ./backends/modal/internal/bridge $(LEXER) >bin/modules
	{ echo "go $$($(GO) env GOROOT)"; sort -u bin/modules; } | while read -r module dir; do \
		printf '\n===== %s\n\n' "$$module"; \
		find "$$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +; \
	done >bin/share/licences.txt

# Archives and packages, in dist. It needs GoReleaser 2. With RELEASE= it publishes those of a tag.
release:
	goreleaser release --clean $(RELEASE)

clean:
	rm -rf bin dist backends/built internal/program/built
