name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  SERENDEX_CHROMIUM: /usr/bin/google-chrome

jobs:
  opensearch:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        version: [2.19.1, 3.5.0]
    env:
      SERENDEX_ENGINE: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint wheel test

  lowest-versions:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lowest

  without-an-engine:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --constraint constraints.txt --editable ".[train,ja,dev]"
      - run: pytest -m "not engine" tests/models tests/plugin/cli tests/plugin/files tests/plugin/query tests/test_stored.py

  elasticsearch:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        version: [8.19.5, 9.1.5, 9.6.0]
    services:
      elasticsearch:
        image: elasticsearch:${{ matrix.version }}
        env:
          discovery.type: single-node
          xpack.security.enabled: "false"
          cluster.routing.allocation.disk.threshold_enabled: "false"
          ES_JAVA_OPTS: -Xms1g -Xmx1g
        ports:
          - 127.0.0.1:9200:9200
        options: >-
          --health-cmd "curl -fs http://localhost:9200/_cluster/health"
          --health-interval 5s
          --health-retries 60
    env:
      SERENDEX_URL: http://127.0.0.1:9200
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make .venv/.test
      - name: Use the official client of the server's major version
        run: .venv/bin/pip install "elasticsearch==${VERSION%%.*}.*"
        env:
          VERSION: ${{ matrix.version }}
      - run: make test
