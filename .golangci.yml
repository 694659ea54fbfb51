version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    errorlint:
      # Sentinels such as io.EOF are compared directly where the contract says they come unwrapped.
      comparison: false
formatters:
  enable:
    - gofmt
