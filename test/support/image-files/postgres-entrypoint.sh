#!/bin/sh
# Takes the steps of the official image: own the data folder, drop root, initialise it once, start.
set -eu

[ "$1" = postgres ] || exec "$@"

if [ "$(id -u)" = 0 ]; then
  mkdir -p "$PGDATA" /var/run/postgresql
  chmod 700 "$PGDATA"
  find "$PGDATA" /var/run/postgresql ! -user postgres -exec chown postgres {} +
  exec /usr/bin/setpriv --reuid=postgres --regid=postgres --clear-groups "$0" "$@"
fi

if [ ! -s "$PGDATA/PG_VERSION" ]; then
  : "${POSTGRES_HOST_AUTH_METHOD:?this stand-in takes no password; set it to trust}"
  initdb --username=postgres --auth=trust --encoding=UTF8 --locale=C --no-sync --no-instructions
  echo "host all all all $POSTGRES_HOST_AUTH_METHOD" >>"$PGDATA/pg_hba.conf"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
  if [ -n "${POSTGRES_DB:-}" ]; then
    echo "create database \"$POSTGRES_DB\"" | postgres --single postgres >/dev/null
  fi
fi
exec "$@"
