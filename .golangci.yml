version: "2"

run:
  tests: true
  build-tags: [peers, kserve]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - sqlclosecheck
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # unchecked errors: errcheck's job
        - G115 # integer conversions: flags every one, checked or not
        - G204 # programs and paths come from the operator's settings
        - G304
        - G702
        - G703
        - G704 # so do addresses
        - G301 # file modes
        - G302
        - G306
        - G404 # math/rand, for sampling and pairing
    misspell:
      mode: restricted # comments only: tests misspell fields on purpose
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-naming # faults are named for what happened, as in fault.DiskFull
          disabled: true
        - name: unused-parameter # a name documents a callback's signature
          disabled: true
        - name: file-length-limit
          arguments: [{max: 450}]
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false, name: false}
  exclusions:
    generated: lax
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\b(Close|Rollback|Remove|RemoveAll|Unlock)\('
      - linters: [gosec, noctx, gocognit, unparam]
        path: _test\.go$

formatters:
  enable: [gci, gofumpt]
  settings:
    gci:
      sections: [standard, default, localmodule]
    gofumpt:
      module-path: gauntlet

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
