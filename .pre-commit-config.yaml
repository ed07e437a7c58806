# Turn these on with `pre-commit install`. They run the dagspec that is on your PATH.
default_install_hook_types: [pre-commit, post-checkout, post-merge]
repos:
  - repo: local
    hooks:
      - id: dagspec-check
        name: dagspec check
        entry: dagspec check
        language: system
        files: ^(teams\.yaml$|aliases/|dags/)
        require_serial: true
        stages: [pre-commit]
      - id: dagspec-schema
        name: dagspec schema
        entry: dagspec schema
        language: system
        always_run: true
        pass_filenames: false
        stages: [post-checkout, post-merge]
