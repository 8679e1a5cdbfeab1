version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|os\.Exit|log\.(Fatal|Print).*)$
          msg: packages return errors; only programs print or exit
    # The import rules. docs/dev/architecture.md gives the reasons.
    depguard:
      rules:
        guest:
          list-mode: strict
          files:
            - "**/backends/{change,guest}/*.go"
            - "**/backends/internal/{ceiling,claim,depot,envvar,jail,keeper,pack,prepared,shelf,wire}/*.go"
            - "**/internal/{filelock,hint,idle}/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/berth/berth/internal/filelock$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/idle$
            - github.com/berth/berth/backends/change$
            - github.com/berth/berth/backends/internal/ceiling$
            - github.com/berth/berth/backends/internal/claim$
            - github.com/berth/berth/backends/internal/depot$
            - github.com/berth/berth/backends/internal/envvar$
            - github.com/berth/berth/backends/internal/jail$
            - github.com/berth/berth/backends/internal/keeper$
            - github.com/berth/berth/backends/internal/pack$
            - github.com/berth/berth/backends/internal/prepared$
            - github.com/berth/berth/backends/internal/shelf$
            - github.com/berth/berth/backends/internal/wire$
        guest-main:
          list-mode: strict
          files: ["**/cmd/berth-guest/*.go"]
          allow: [$gostd, github.com/berth/berth/backends/guest$]
        modal-bridge:
          list-mode: lax
          files: ["**/backends/modal/internal/**"]
          allow: [github.com/berth/berth/backends/modal/internal/order$, github.com/berth/berth/internal/hint$]
          deny:
            - { pkg: github.com/berth/berth, desc: the bridge is compiled from its own source alone }
        slow-to-start:
          list-mode: lax
          files: ["$all", "!**/backends/modal/internal/bridge/*.go", "!**/internal/dev/lab/**", "!$test"]
          deny:
            - { pkg: github.com/modal-labs, desc: it adds milliseconds to every start }
            - { pkg: k8s.io/client-go/kubernetes, desc: it adds milliseconds to every start }
        backends:
          list-mode: lax
          files: ["**/backends/**", "!**/backends/backendtest/**", "!$test"]
          allow:
            - github.com/berth/berth/backends
            - github.com/berth/berth$
            - github.com/berth/berth/images$
            - github.com/berth/berth/internal/awake$
            - github.com/berth/berth/internal/capture$
            - github.com/berth/berth/internal/config/hermes$
            - github.com/berth/berth/internal/config/setting$
            - github.com/berth/berth/internal/filelock$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/program$
            - github.com/berth/berth/internal/idle$
            - github.com/berth/berth/internal/shell$
          deny: &project
            - pkg: github.com/berth/berth
              desc: this part of Berth may not be imported from here
        agent:
          list-mode: lax
          files: ["**/agent/**", "!$test"]
          allow:
            - github.com/berth/berth/agent
            - github.com/berth/berth/policy
            - github.com/berth/berth/internal/awake$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/userfile$
          deny: *project
        worktree:
          list-mode: lax
          files: ["**/worktree/**", "**/internal/git/*.go", "!$test"]
          allow:
            - github.com/berth/berth/backends/change$
            - github.com/berth/berth/internal/awake$
            - github.com/berth/berth/internal/filelock$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/shell$
            - github.com/berth/berth/internal/git$
            - github.com/berth/berth/internal/capture$
            - github.com/berth/berth/worktree/
          deny: *project
        leaves:
          list-mode: lax
          files: ["**/images/*.go", "**/internal/dev/scripted/*.go", "**/internal/userfile/*.go", "!$test"]
          allow:
            - github.com/berth/berth/internal/filelock$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/userfile$
          deny: *project
        settings-and-store:
          list-mode: lax
          files: ["**/internal/config/**", "**/internal/store/*.go", "!$test"]
          allow:
            - github.com/berth/berth/backends$
            - github.com/berth/berth/backends/all$
            - github.com/berth/berth/internal/config/
            - github.com/berth/berth/internal/filelock$
            - github.com/berth/berth/internal/hint$
            - github.com/berth/berth/internal/shell$
            - github.com/berth/berth/internal/userfile$
          deny: *project
        front-ends:
          list-mode: lax
          files: ["**/cmd/berth/*.go", "**/internal/ui/**", "**/internal/mcpserver/*.go", "**/internal/acpserver/*.go", "!$test"]
          deny:
            - { pkg: github.com/berth/berth/worktree, desc: a front end goes through package session }
            - { pkg: github.com/berth/berth/internal/store, desc: a front end goes through package session }
        model-sdks:
          list-mode: lax
          files: ["$all", "!**/internal/dev/**", "!$test"]
          deny:
            - { pkg: github.com/openai, desc: the SDKs are the tests' independent reader }
            - { pkg: github.com/anthropics, desc: the SDKs are the tests' independent reader }
        policy:
          list-mode: lax
          files: ["**/policy/**", "!$test"]
          allow: [github.com/berth/berth/policy, github.com/berth/berth/internal/hint$]
          deny:
            - { pkg: github.com/berth/berth, desc: the policy stands alone }
            - { pkg: os, desc: the policy does no I/O }
            - { pkg: net$, desc: the policy does no I/O }
            - { pkg: net/http, desc: the policy does no I/O }
  exclusions:
    rules:
      - path: ^(cmd|examples|internal/dev/(demo|bench))/|main_test\.go$|^internal/ui/terminal/terminal\.go$
        linters: [forbidigo]
      # A deferred clean-up has nobody to report to. What was written is closed in plain sight.
      - source: ^\s*defer [\w.]+\.(Close|close|Remove|RemoveAll)\(
        linters: [errcheck]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
