#!/usr/bin/env bash
# Imports the cluster's three images from this Debian host's PostgreSQL, HAProxy and recency.
set -euo pipefail
# shellcheck source=docker/stand-ins.sh
. docker/stand-ins.sh

postgres=$(printf '%s\n' /usr/lib/postgresql/* | sort -V | tail -1)
docker image rm recency-stand-in-{postgres,proxy,replica} >/dev/null 2>&1 || true

{
    with_libraries /bin/sh /usr/bin/locale "$postgres"/bin/{initdb,postgres,pg_isready}
    printf '%s\n' /etc/{passwd,group} /usr/share/zoneinfo "${postgres/lib/share}" \
        "$postgres"/lib/{dict_snowball,plpgsql}.so
} | import recency-stand-in-postgres-files
# Only a build can make a directory that belongs to postgres, for the volume to take after.
context=$(mktemp -d)
mkdir "$context/data"
cat >"$context/Dockerfile" <<DOCKERFILE
FROM recency-stand-in-postgres-files
COPY --chown=postgres:postgres data /var/lib/postgresql/data
COPY entrypoint /
ENV PATH=$postgres/bin:/usr/bin
USER postgres
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/sh", "/entrypoint"]
DOCKERFILE
cp tests/cluster/postgres-entrypoint.sh "$context/entrypoint"
docker build --quiet --force-rm --tag recency-stand-in-postgres "$context" >/dev/null
docker image rm recency-stand-in-postgres-files >/dev/null
rm -r "$context"

with_libraries /usr/sbin/haproxy | import recency-stand-in-proxy --change 'USER 99' \
    --change 'CMD ["/usr/sbin/haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]'

# `import` puts the binary in this directory.
with_libraries "$binary" | import recency-stand-in-replica --change 'ENV RECENCY_LISTEN=0.0.0.0:7411' \
    --change "ENTRYPOINT [\"/src/target/release/${binary##*/}\"]"
