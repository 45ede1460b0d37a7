# From the top of the checkout:
#   docker build -f deploy/Dockerfile -t kubetoll .                  with the embedded engine
#   docker build -f deploy/Dockerfile -t kubetoll --target slim .    without, for use with --clickhouse

FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/kubetoll ./cmd/kubetoll \
    && mkdir /out/data

FROM node:22.20.0-bookworm-slim AS engine
RUN --mount=from=build,source=/out/kubetoll,target=/usr/local/bin/kubetoll \
    mv "$(kubetoll engine fetch)" /libchdb.so

# Not scratch or Alpine: loading the engine takes glibc.
FROM debian:12.12-slim AS slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/kubetoll /usr/local/bin/kubetoll
COPY --from=build --chown=65532:65532 /out/data /var/lib/kubetoll
ENV KUBETOLL_DATA=/var/lib/kubetoll
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["kubetoll"]
CMD ["serve"]

FROM slim AS full
COPY --link --from=engine /libchdb.so /usr/local/lib/kubetoll/libchdb.so
ENV KUBETOLL_LIBCHDB=/usr/local/lib/kubetoll/libchdb.so
