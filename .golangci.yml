version: "2"

run:
  build-tags: [thorough, stress]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    # A room imports itself and the rooms that it lists, and nothing else of this module.
    depguard:
      rules:
        mem:
          list-mode: lax
          files: ["**/internal/mem/**", "!$test"]
          deny: &module [{pkg: github.com/thence/thence, desc: see docs/architecture.md}]
          allow:
            - github.com/thence/thence/internal/mem
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/plan
        files:
          list-mode: lax
          files: ["**/internal/files/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/mem/budget
            - github.com/thence/thence/internal/files
        schema:
          list-mode: lax
          files: ["**/internal/schema/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/mem
            - github.com/thence/thence/internal/schema
        format:
          list-mode: lax
          files: ["**/internal/format/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/mem
            - github.com/thence/thence/internal/schema
            - github.com/thence/thence/internal/files
            - github.com/thence/thence/internal/format
        shuffle:
          list-mode: lax
          files: ["**/internal/shuffle/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/mem
            - github.com/thence/thence/internal/files
            - github.com/thence/thence/internal/shuffle
        exec:
          list-mode: lax
          files: ["**/internal/exec/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/mem
            - github.com/thence/thence/internal/schema
            - github.com/thence/thence/internal/plan
            - github.com/thence/thence/internal/files/memo
            - github.com/thence/thence/internal/shuffle
            - github.com/thence/thence/internal/exec
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**", "!$test"]
          deny: *module
          allow:
            - github.com/thence/thence/internal/files
            - github.com/thence/thence/internal/plan
            - github.com/thence/thence/internal/shuffle
            - github.com/thence/thence/internal/exec
            - github.com/thence/thence/internal/cluster
    nolintlint:
      require-specific: true
      require-explanation: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: unreachable-code

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
