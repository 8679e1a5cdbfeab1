# Give each Go package that has no tests to a subagent of its own.
#
#   berth pipeline examples/test-each-package.yaml
steps:
  - id: untested
    run: go list -f '{{if not (or .TestGoFiles .XTestGoFiles)}}{{.ImportPath}}{{end}}' ./...

  - id: tests
    needs: [untested]
    for_each: "{{steps.untested.answer}}"
    task: Write tests for the Go package {{item}}. Add only _test.go files, in that package's folder.
    max_turns: 20
    verify: go test {{item}}

  - id: format
    needs: [tests]
    run: gofmt -w .
    verify: go test ./...
