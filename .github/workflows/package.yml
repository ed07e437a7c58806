# The package's own lint and tests. dags.yml, which `dagspec init` copies, checks the example project.
name: Package

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
