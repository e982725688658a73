# RECENCY_API_KEY=... docker compose -p recency -f docker/compose.yaml up

# The volume is named after the project. There is no default: the folder's name may be another project's too, and any
# other would leave behind a store that exists.
name: "${COMPOSE_PROJECT_NAME:?name the project, with -p recency for a new one, or -p docker to keep the store of one that was started with no name}"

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
