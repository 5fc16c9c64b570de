name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.11"
      - run: uv sync
      - run: uv run ruff format --check
      - run: uv run ruff check
      - run: uv run lint-imports
      - run: uv run mypy
      - run: uv run mypy --platform win32

  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: uv sync --group backends
      - name: Install the real MCP clients
        working-directory: tests/clients
        run: npm install --no-package-lock --no-audit --no-fund --ignore-scripts
      - run: uv run playwright install --with-deps chromium
      # TradingView's trade lists may not be published, so their tests have to skip here. The real clients' may not.
      - run: uv run pytest --ignore tests/clients/test_real_clients.py
      - run: ARENALAB_TEST_ALL=1 uv run pytest tests/clients/test_real_clients.py

  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - run: uv build --wheel
      - name: Record its SHA-256
        working-directory: dist
        run: sha256sum -- *.whl | tee SHA256SUMS "$GITHUB_STEP_SUMMARY"
      - name: Run the demo from the wheel, outside the checkout
        working-directory: ${{ runner.temp }}
        run: uvx --from "$GITHUB_WORKSPACE"/dist/*.whl arenalab demo
      - uses: actions/upload-artifact@v5
        with:
          name: wheel
          path: |
            dist/*.whl
            dist/SHA256SUMS
          if-no-files-found: error
