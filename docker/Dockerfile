# From the repository's root: docker build -f docker/Dockerfile -t recency .

# The builder needs cargo and a C compiler, the runtime only glibc and libgcc.
ARG BUILDER_IMAGE=rust:1.95-trixie
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /src
COPY . .
RUN cargo build --release --locked \
    && mkdir -p /out/data \
    && cp target/release/recency /out/recency

FROM ${RUNTIME_IMAGE}
# For PostgreSQL over TLS, and for the client commands over HTTPS.
COPY --from=builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=builder /out/recency /usr/local/bin/
# A new volume takes its owner from this directory.
COPY --from=builder --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV RECENCY_LISTEN=0.0.0.0:7411 RECENCY_STORE=/data/recency.db
EXPOSE 7411
HEALTHCHECK --interval=5s --timeout=4s --start-period=10s CMD ["/usr/local/bin/recency", "health"]
ENTRYPOINT ["/usr/local/bin/recency"]
CMD ["serve"]
