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
    steps:
      - uses: actions/checkout@v4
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
        clickhouse: ["26.7", latest]
    env:
      ONTOGRAPH_TEST_CONTAINER: ${{ matrix.clickhouse }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: cargo test --workspace --locked --features ontograph-testkit/containers --test suite
