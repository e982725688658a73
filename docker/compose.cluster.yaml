# PostgreSQL, three replicas and HAProxy:
#   RECENCY_API_KEY=... POSTGRES_PASSWORD=... docker compose -p recency-cluster -f docker/compose.cluster.yaml up

# The volume is named after the project. There is no default: the folder's name may be another project's too, and any
# other would leave behind a store that exists.
name: "${COMPOSE_PROJECT_NAME:?name the project, with -p recency-cluster for a new one, or -p docker to keep the store of one that was started with no name}"

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    RECENCY_API_KEY: "${RECENCY_API_KEY:?set RECENCY_API_KEY to a secret, such as the output of: openssl rand -hex 24}"
    RECENCY_STORE: postgres://recency@postgres/recency
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: &password "${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a secret, such as the output of: openssl rand -hex 24}"
  networks: [front, database]
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: recency
      POSTGRES_PASSWORD: *password
    networks: [database]
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first set-up listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=recency]
      interval: 1s
      retries: 60
    restart: unless-stopped

  replica1: *replica
  replica2: *replica
  replica3: *replica

  proxy:
    image: ${HAPROXY_IMAGE:-haproxy:3.0}
    networks: [front]
    ports:
      - "127.0.0.1:${RECENCY_PORT:-7411}:7411"
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [replica1, replica2, replica3]
    restart: unless-stopped

networks:
  front:
  database:
    internal: true

volumes:
  postgres-data:
