# Concurrent packages, which are tested under the race detector.
RACED := /shared/(table|page|segment|queue|catalog|crypt|client)(/|$$)
GO_TEST := go run ./shared/table/tabletest/withdynalite go test -shuffle=on -timeout=20m
GOLANGCI_LINT := .cache/golangci-lint-v2.15.0/golangci-lint

.PHONY: run build test lint bench

run: build
	bin/sluice demo

build:
	go build -o bin/sluice ./cmd/sluice

test:
	$(GO_TEST) -race $$(go list ./... | grep -E '$(RACED)')
	$(GO_TEST) $$(go list ./... | grep -vE '$(RACED)')

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

bench: build
	bin/sluice bench
	go test -run='^$$' -bench=. ./shared/...
