name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  embedded:
    name: Lints, and tests on the embedded engine
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # A pull request is checked out as merged, with its target as the first parent.
      SCHEMA_BASE: ${{ github.event_name == 'pull_request' && 'HEAD^1' || github.event.before }}
    steps:
      - uses: actions/checkout@v4
        with:
          # The schema check compares with an earlier commit.
          fetch-depth: 0
      - name: Fetch the commit that a forced push replaced
        if: github.event.forced
        run: git fetch origin "$SCHEMA_BASE"
      - run: rustup update stable && rustup default stable
      - run: .ci/run

  install:
    name: Install from git and from the packages
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # Cargo cannot fetch from a shallow clone.
          fetch-depth: 0
      - run: rustup update stable && rustup default stable
      - run: .ci/install --debug

  container:
    name: Suite on ClickHouse ${{ matrix.clickhouse }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        clickhouse: ["25.8", "26.3", "26.7", latest]
    env:
      ONTOGRAPH_TEST_CONTAINER: ${{ matrix.clickhouse }}
      ONTOGRAPH_TEST_LONG: 1
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: cargo test --workspace --locked --features ontograph-testkit/containers --test suite
