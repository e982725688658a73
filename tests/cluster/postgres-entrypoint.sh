#!/bin/sh
# What compose.cluster.yaml needs of the official PostgreSQL image's entry point.
set -eu
export PGDATA=/var/lib/postgresql/data/cluster
if [ ! -d "$PGDATA" ]; then
    echo "$POSTGRES_PASSWORD" >"$PGDATA.password"
    initdb --username="$POSTGRES_USER" --pwfile="$PGDATA.password" --auth=scram-sha-256 --no-locale --encoding=UTF8
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -c 'listen_addresses=*' -c unix_socket_directories=
