# Fix a problem, have a second model read the fix, and act on what it finds.
#
#   berth pipeline examples/fix-and-review.yaml \
#     --input problem="Parse drops the last field" --input package=./parser
inputs: [problem, package]
steps:
  - id: fix
    task: |
      Fix this problem in {{inputs.package}}, and add a test that fails without the fix:
      {{inputs.problem}}
      In your answer, name each file that you changed.
    verify: go test {{inputs.package}}

  - id: review
    needs: [fix]
    toolsets: [file]
    tool_limits: {write_file: 0, patch: 0}
    max_turns: 15
    task: |
      Review a fix for this problem: {{inputs.problem}}
      Its author says: {{steps.fix.answer}}
      Read the code, and trust only that. List real faults with file and line, or answer "No faults".

  - id: mend
    needs: [review]
    task: |
      Mend the faults that this review of {{inputs.package}} has found. If it found none, change nothing.
      {{steps.review.answer}}
    verify:
      - go vet {{inputs.package}}
      - go test {{inputs.package}}
