format: jb-book
root: chapters/index
parts:
  - caption: Part I. The replication
    chapters:
      - glob: chapters/0*
  - caption: Part II. Open problems
    chapters:
      - glob: chapters/[1-9]*
  - caption: Appendices
    chapters:
      - glob: chapters/[A-Z]*
      - file: chapters/glossary
      - file: docs/exhibits
      - file: chapters/references
  - caption: Manual
    chapters:
      - file: docs/guide
      - file: docs/evaluation
      - file: docs/commands
      - file: docs/files
      - file: docs/api
      - file: docs/api-parts
      - file: docs/api-evaluation
      - file: docs/performance
      - file: docs/limits
      - file: docs/departures
      - file: docs/contributing
