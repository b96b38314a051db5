# Both stages are one release of Debian, since the binary links its C library and OpenSSL.
FROM rust:1.95-slim-bookworm AS build
RUN apt-get update \
  && apt-get install -y --no-install-recommends g++ libsasl2-dev libssl-dev make pkg-config
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package lagline

FROM debian:bookworm-slim
# krb5-user has kinit, which Kerberos needs beside the GSSAPI module.
RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates krb5-user libsasl2-2 libsasl2-modules-gssapi-mit libssl3 \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 65532 --user-group --home-dir /nonexistent --shell /usr/sbin/nologin lagline \
  && install -d -o lagline -g lagline -m 700 /state \
  && ln -s /usr/local/bin/lagline /bin/kafka_exporter
COPY --from=build /source/target/release/lagline /usr/local/bin/
COPY examples/strimzi/kafka_exporter_run.sh /opt/kafka-exporter/
COPY LICENSE /usr/share/doc/lagline/
# The user has no home, so compiled plugins go to /tmp and the state to /state. A new named volume on /state takes
# that folder's owner.
ENV XDG_CACHE_HOME=/tmp/cache XDG_STATE_HOME=/state
# By number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 9308
# Strimzi gives its script's path as the argument, and some charts give kafka_exporter. Everything else gives flags.
ENTRYPOINT ["/bin/sh", "-c", "case $1 in /* | kafka_exporter) exec \"$@\" ;; esac; exec lagline \"$@\"", "lagline"]
