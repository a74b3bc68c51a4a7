version: "2"
run:
  build-tags: [outside, soak]
  timeout: 20m
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, ineffassign, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    # Imports point down the list in docs/architecture.md. Each rule names all that its packages may import of firn.
    depguard:
      rules:
        driver:
          files: ["!**/shared/snowflake/*.go"]
          deny:
            - {pkg: github.com/snowflakedb, desc: only shared/snowflake imports the driver}
        cdk:
          files: ["!**/infra/*.go", "!**/infra/{stack,example}/**"]
          deny:
            - {pkg: github.com/aws/aws-cdk-go, desc: only infra imports the CDK}
            - {pkg: github.com/aws/constructs-go, desc: only infra imports the CDK}
            - {pkg: github.com/aws/jsii-runtime-go, desc: only infra imports the CDK}
            - {pkg: github.com/cdklabs, desc: only infra imports the CDK}
        emulators:
          files: ["!**/scripts/sandbox/**"]
          deny:
            - {pkg: github.com/duckdb, desc: only the sandbox imports DuckDB}
            - {pkg: github.com/sivchari/kumo, desc: only the sandbox imports kumo}
        lambdas:
          files: ["**/functions/*/*.go", "**/functions/*/handler/*.go", "**/shared/**/*.go", "!$test"]
          deny:
            - {pkg: firn/scripts, desc: what runs in a Lambda knows nothing of the command or the sandbox}
            - {pkg: firn/infra, desc: what runs in a Lambda knows nothing of its deployment}
            - {pkg: C$, desc: no Lambda links cgo}
        sqltext:
          files: ["**/shared/sqltext/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: firn/, desc: sqltext imports nothing of firn}
        snowflake-and-column:
          files: ["**/shared/{snowflake,column}/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$]
          deny:
            - {pkg: firn/, desc: only sqltext lies below}
        config:
          files: ["**/shared/config/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$]
          deny:
            - {pkg: firn/, desc: config is a leaf}
        job:
          files: ["**/shared/{job,alert,store}/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$]
          deny:
            - {pkg: firn/, desc: what the jobs share knows no job}
        load:
          files: ["**/shared/load/**", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$, firn/shared/erasure$, firn/shared/load/]
          deny:
            - {pkg: firn/, desc: the loader knows no other job}
        quality:
          files: ["**/shared/quality/**", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$, firn/shared/erasure$, firn/shared/quality/]
          deny:
            - {pkg: firn/, desc: the checker knows no other job}
        archive:
          files: ["**/shared/archive/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$, firn/shared/erasure$, firn/shared/archive/, firn/shared/evidence]
          deny:
            - {pkg: firn/, desc: the archiver knows no other job}
        evidence:
          files: ["**/shared/evidence/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$, firn/shared/alert$,
            firn/shared/job$, firn/shared/archive/diff$, firn/shared/archive/ledger$, firn/shared/evidence/chain$]
          deny:
            - {pkg: firn/, desc: the evidence knows the archive's tables and ledger and not the archiver}
        chain:
          files: ["**/shared/evidence/chain/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/config$, firn/shared/store$]
          deny:
            - {pkg: firn/, desc: the chain knows nothing of Snowflake}
        catalogue-diff-and-erasure:
          files: ["**/shared/archive/{catalogue,diff}/*.go", "**/shared/erasure/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/config$, firn/shared/erasure$]
          deny:
            - {pkg: firn/, desc: these packages send nothing}
        ledger:
          files: ["**/shared/archive/ledger/*.go", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$]
          deny:
            - {pkg: firn/, desc: the ledger knows nothing of its writers and readers}
        lineage:
          files: ["**/shared/lineage/**", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$, firn/shared/archive/ledger$]
          deny:
            - {pkg: firn/, desc: lineage reads the archive through its ledger}
        audit:
          files: ["**/shared/audit/**", "!$test"]
          list-mode: lax
          allow: [firn/shared/sqltext$, firn/shared/column$, firn/shared/config$, firn/shared/snowflake$, firn/shared/store$,
            firn/shared/alert$, firn/shared/job$, firn/shared/archive/ledger$, firn/shared/lineage$]
          deny:
            - {pkg: firn/, desc: audit builds on lineage and the ledger}
        jobs:
          files: ["**/shared/**/*.go", "!**/shared/job/*.go", "!$test"]
          deny:
            - {pkg: firn/functions, desc: handlers combine job packages}
            - {pkg: github.com/aws/aws-lambda-go, desc: a job package knows nothing of Lambda}
        pure:
          files: ["**/shared/{sqltext,column}/*.go", "**/shared/load/{decode,flatten}/*.go", "**/shared/quality/anomaly/*.go", "!$test"]
          deny:
            - {pkg: firn/shared/snowflake, desc: this package is pure}
            - {pkg: firn/shared/job, desc: this package is pure}
            - {pkg: firn/shared/store, desc: this package is pure}
            - {pkg: github.com/aws, desc: this package is pure}
            - {pkg: net$, desc: this package is pure}
            - {pkg: net/http, desc: this package is pure}
