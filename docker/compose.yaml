# RECENCY_API_KEY=... docker compose -f docker/compose.yaml up
name: recency

services:
  recency:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      RECENCY_API_KEY: "${RECENCY_API_KEY:?set RECENCY_API_KEY to a secret, such as the output of: openssl rand -hex 24}"
    ports:
      - "127.0.0.1:${RECENCY_PORT:-7411}:7411"
    volumes:
      - recency-data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    restart: unless-stopped
    # Longer than --shutdown-timeout, so that requests in flight can finish.
    stop_grace_period: 30s

volumes:
  recency-data:
    # Stores that already exist have this name, so it must not follow the project's.
    name: ${RECENCY_VOLUME:-docker_recency-data}
