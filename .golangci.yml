version: "2"

run:
  timeout: 20m
  build-tags: [long]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The arrows of docs/architecture.md. Each floor may import of this module only what it lists.
    depguard:
      rules:
        model:
          list-mode: lax
          files: ["**/internal/model/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "the shared types stand on nothing"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
        ground:
          list-mode: lax
          files: ["**/internal/ground/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "the ground stands on nothing above it"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
        rules:
          list-mode: lax
          files: ["**/internal/rules/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "rules do no I/O with the store"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/internal/rules/
        attribute:
          list-mode: lax
          files: ["**/attribute/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "attribution is pure"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/lookup
            - github.com/kubetoll/kubetoll/attribute/
        ingest:
          list-mode: lax
          files: ["**/ingest/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "ingest turns bytes into facts, and knows no store"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/ingest/
        store:
          list-mode: lax
          files: ["**/store/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "the store knows no other stage"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/schema
        intake:
          list-mode: lax
          files: ["**/internal/services/intake/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "intake only gets facts into the store"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/ingest/
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/recordings
            - github.com/kubetoll/kubetoll/internal/rules/invoice
            - github.com/kubetoll/kubetoll/internal/services/intake
        usage:
          list-mode: lax
          files: ["**/internal/services/usage/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "usage knows no prices"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/attribute$
            - github.com/kubetoll/kubetoll/store
        report:
          list-mode: lax
          files: ["**/internal/services/report/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "a report changes no usage"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/attribute$
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/rules/
        finance:
          list-mode: lax
          files: ["**/internal/services/finance/*.go", "**/internal/services/bills/*.go", "**/internal/services/backup/*.go", "**/internal/services/warehouse/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "these stand on usage and report alone"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/rules/
            - github.com/kubetoll/kubetoll/internal/services/usage
            - github.com/kubetoll/kubetoll/internal/services/report
        diagnose:
          list-mode: lax
          files: ["**/internal/services/diagnose/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "diagnose stands on report alone"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/attribute$
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/rules/
            - github.com/kubetoll/kubetoll/internal/services/report
        notify:
          list-mode: lax
          files: ["**/internal/services/notify/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "notify stands on report and diagnose"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/rules/
            - github.com/kubetoll/kubetoll/internal/services/report
            - github.com/kubetoll/kubetoll/internal/services/diagnose
            - github.com/kubetoll/kubetoll/internal/services/notify/
        doctor:
          list-mode: lax
          files: ["**/internal/services/doctor/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "doctor only looks"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/ingest/
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/rules/
            - github.com/kubetoll/kubetoll/internal/services/diagnose
            - github.com/kubetoll/kubetoll/internal/services/intake
        wiring:
          list-mode: lax
          files: ["**/internal/services/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "services know no faces"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/store
            - github.com/kubetoll/kubetoll/internal/services/
        view:
          list-mode: lax
          files: ["**/internal/faces/view/*.go", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "the contracts know no service"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/rules/
        faces:
          list-mode: lax
          files: ["**/internal/faces/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "a face reaches the store only through a service"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/internal/rules/
            - github.com/kubetoll/kubetoll/internal/services
            - github.com/kubetoll/kubetoll/internal/faces/view
            - github.com/kubetoll/kubetoll/internal/faces/access
            - github.com/kubetoll/kubetoll/internal/faces/query
            - github.com/kubetoll/kubetoll/internal/faces/ask
            - github.com/kubetoll/kubetoll/schema
            - github.com/kubetoll/kubetoll/ingest/record
        daemon:
          list-mode: lax
          files: ["**/internal/daemon/**", "!$test"]
          deny: [{pkg: github.com/kubetoll/kubetoll, desc: "the daemon starts services and faces"}]
          allow:
            - github.com/kubetoll/kubetoll/internal/model
            - github.com/kubetoll/kubetoll/internal/ground/
            - github.com/kubetoll/kubetoll/ingest/
            - github.com/kubetoll/kubetoll/internal/services
            - github.com/kubetoll/kubetoll/internal/faces/
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush, Remove and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
