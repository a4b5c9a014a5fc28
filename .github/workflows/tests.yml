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

  elasticsearch:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        version: [8.19.5, 9.1.5]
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
      - run: make test
