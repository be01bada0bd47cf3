# The hooks use the active environment, which needs the extras `lint` and `docs`.
repos:
  - repo: local
    hooks:
      - id: lint
        name: style, types and layers
        entry: .ci/lint
        language: script
        files: \.(pyi?|ipynb|md|toml)$
        pass_filenames: false
      - id: docs
        name: the manual builds
        entry: .ci/docs
        language: script
        files: ^(docs/|mkdocs\.yml$)
        pass_filenames: false
