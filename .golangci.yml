version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - sloglint
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    funlen:
      lines: 70
      statements: 45
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - require-error # it does not know that WaitGroup.Go starts a goroutine
        - float-compare # capacity units and counts are exact
    depguard:
      rules:
        queue-rules-know-no-aws-or-http:
          files:
            - "**/shared/{page,segment,queue,catalog,rule}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/aws
              desc: queue rules reach storage through the table interface alone
            - pkg: net/http
              desc: queue rules know nothing of HTTP
        client-has-no-server-code:
          list-mode: lax
          files:
            - "**/shared/client/*.go"
            - "!$test"
          allow:
            - github.com/sluice/sluice/shared/clock
            - github.com/sluice/sluice/shared/problem
            - github.com/sluice/sluice/shared/wire
          deny:
            - pkg: github.com/sluice/sluice/
              desc: the client imports no server code
        only-infra-has-the-cdk:
          files:
            - "!**/infra/**"
          deny:
            - pkg: github.com/aws/aws-cdk-go
              desc: only infra imports the CDK
            - pkg: github.com/aws/jsii-runtime-go
              desc: only infra imports the CDK
        binaries-have-no-test-code:
          files:
            - "!$test"
            - "!**/*test/**"
          deny:
            - pkg: github.com/stretchr/testify
              desc: keep test helpers in a package whose name ends in "test"
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: shared/problem/ # problem.QueueFull reads better than problem.ErrQueueFull
        linters: [errname]
      - path: _test\.go
        linters: [funlen, gocognit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
