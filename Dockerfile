FROM rust:1.95-slim-trixie AS build
# librdkafka, OpenSSL, libpq and SQLite are compiled from source and linked in.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make perl \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin lastreader \
    && install -s target/release/lastreader /usr/local/bin/

FROM debian:trixie-slim
# curl is for health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/lastreader lastreader \
    && install -d -o lastreader -g lastreader /var/lib/lastreader
COPY --from=build /usr/local/bin/lastreader /usr/local/bin/
USER 10001:10001
# The SQLite database and lastreader.toml live here by default.
WORKDIR /var/lib/lastreader
EXPOSE 8780
ENTRYPOINT ["lastreader"]
CMD ["--help"]
