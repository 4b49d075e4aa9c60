FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/cli --root /installed

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/ontograph ontograph
COPY --from=build /installed/bin/ontograph /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 10001
# ontograph.yaml is read here. The embedded engine, if it is used, keeps its library and data here.
WORKDIR /var/lib/ontograph
EXPOSE 9464
ENTRYPOINT ["ontograph"]
CMD ["run", "--every", "30s", "--listen", "0.0.0.0:9464"]
