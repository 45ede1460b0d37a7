name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install what needs root
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends libreoffice-calc prometheus
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kubetoll
          key: services-${{ hashFiles('internal/ground/engine/library.go', 'internal/testbed/tool.go', 'internal/testbed/kafka.go') }}
      - run: .ci/run

  vulnerabilities:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...

  # The embedded engine differs by platform, so each released one runs the demo.
  demo:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make demo

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Run the demo in the image, with no network
        run: |
          docker build --file deploy/Dockerfile --tag kubetoll .
          docker run --rm --network none --read-only --tmpfs /tmp kubetoll demo
      - name: Start the compose stack
        run: |
          echo "CLICKHOUSE_PASSWORD=$(openssl rand -hex 24)" > .env
          docker compose up --build --wait
