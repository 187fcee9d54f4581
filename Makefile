# Concurrent packages, which are tested under the race detector.
RACED := /shared/(table|page|segment|queue|catalog|crypt|client)(/|$$)
WITH_DYNALITE := go run ./shared/table/tabletest/withdynalite
GO_TEST := $(WITH_DYNALITE) go test -shuffle=on -timeout=20m
GOLANGCI_LINT := .cache/golangci-lint-v2.15.0/golangci-lint

CDK := .cache/cdk/node_modules/.bin/cdk
# The deployment's settings: see docs/deploy.md.
CONFIG ?= $(wildcard deploy.json)

export CDK_DISABLE_CLI_TELEMETRY := true

.PHONY: run build test lint soak mutants bench synth bootstrap deploy destroy smoke localstack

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

# The simulation, from a seed that differs each time: make soak FOR=8h, or FIRST=1 SEEDS=10000.
FOR ?= 1h
FIRST ?= $(shell date +%s)000
SEEDS ?= 1000000000

soak:
	go test -count=1 -timeout=0 -v ./shared/simulation -run=Promises -first=$(FIRST) -seeds=$(SEEDS) -for=$(FOR)

mutants:
	go test -count=1 -timeout=0 -v ./shared/simulation/mutants -seeds=3000

bench: build
	$(WITH_DYNALITE) cmd/sluice/internal/figures/cycles
	go test -count=1 -timeout=0 -v ./cmd/sluice/internal/figures -full -bench=. -benchtime=1x
	$(WITH_DYNALITE) go test -p=1 -timeout=0 -run='^$$' -bench=. $$(go list ./... | grep -v /figures)

synth:
	rm -rf cdk.out
	go run ./infra/app $(CONFIG)

bootstrap: synth $(CDK)
	$(CDK) bootstrap --app cdk.out

deploy: synth $(CDK)
	$(CDK) deploy --app cdk.out --all $(CDK_FLAGS)

destroy: synth $(CDK)
	$(CDK) destroy --app cdk.out --all

smoke:
	go test -count=1 -timeout=30m -v ./localstack -run=TestEndToEnd -deployed

localstack:
	localstack/deploy

$(CDK): Makefile
	npm install --prefix .cache/cdk --ignore-scripts --no-audit --no-fund aws-cdk@2.1149.0 aws-cdk-local@3.0.4
	touch $@
