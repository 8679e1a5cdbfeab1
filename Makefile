GO ?= go
LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
BUILD := CGO_ENABLED=0 $(GO) build -ldflags='-s -w'
HOST := $(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
GUESTS := $(sort linux-amd64 linux-arm64 $(HOST))

.PHONY: build demo picture test check bench clean $(GUESTS)

build: $(GUESTS)
	$(BUILD) -trimpath -tags grpcnotrace -o backends/modal/built/$(HOST) ./backends/modal/internal/bridge
	$(BUILD) -tags guests -o bin/berth ./cmd/berth

$(GUESTS):
	GOOS=$(word 1,$(subst -, ,$@)) GOARCH=$(word 2,$(subst -, ,$@)) $(BUILD) -trimpath -o backends/built/$@ ./cmd/berth-guest

demo: build
	@CGO_ENABLED=0 $(GO) run ./internal/demo bin/berth

# The README's picture. It needs tmux.
picture: build
	@CGO_ENABLED=0 $(GO) run ./internal/demo -picture docs/chat.svg bin/berth

# For example: make test TESTFLAGS=-race. RAPID_SEED=0 gives the property tests a random seed.
test:
	RAPID_SEED=$${RAPID_SEED:-1} $(GO) test -count=1 -timeout 70m $(TESTFLAGS) ./...

check: $(LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	GOOS=darwin $(GO) vet ./backends/... ./worktree/... ./internal/config/...
	$(LINT) run

$(LINT):
	GOBIN=$(CURDIR)/bin $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

# For one part: make bench BENCH=kubernetes
bench: build
	@CGO_ENABLED=0 $(GO) run ./internal/bench bin/berth $(BENCH)

clean:
	rm -rf bin backends/built backends/modal/built
