name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  archives:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}

  # Runs once the repository's variable REGISTRY names GitHub's container registry.
  image-and-chart:
    needs: test
    if: vars.REGISTRY != ''
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Publish the images
        run: |
          version=${GITHUB_REF_NAME#v}
          for variant in full: slim:-slim; do
            docker buildx build --push --file deploy/Dockerfile --platform linux/amd64,linux/arm64 \
              --target "${variant%:*}" --build-arg "VERSION=$version" --tag "$REGISTRY/${GITHUB_REPOSITORY,,}:$version${variant#*:}" .
          done
      - name: Publish the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          helm package deploy/helm/kubetoll --version "$version" --app-version "$version"
          helm push "kubetoll-$version.tgz" "oci://$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
