# shellcheck shell=bash
# What the checks share. Source it from the repository's root.

set -euo pipefail

exit_commands=()
run_exit_commands() {
    local index
    for ((index = ${#exit_commands[@]} - 1; index >= 0; index--)); do
        eval "${exit_commands[index]}" || true
    done
}
trap run_exit_commands EXIT

# Runs a command when the script ends, the last one added first.
at_exit() {
    exit_commands+=("$*")
}

apt_install() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed' ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
}

# venv NAME PIP_ARGUMENTS...: makes and activates a Python environment under target/.
venv() {
    local folder="$PWD/target/venv/$1"
    shift
    [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "$@"
    # shellcheck disable=SC1091
    source "$folder/bin/activate"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# serve ARGUMENTS...: starts a server in a scratch folder, sets RECENCY_URL and stops it at exit.
serve() {
    local folder port binary
    folder=$(mktemp -d)
    port=$(free_port)
    binary=$(realpath "$RECENCY_BIN")
    at_exit "rm -rf '$folder'"
    (cd "$folder" && exec "$binary" serve --listen "127.0.0.1:$port" "$@") &
    at_exit "kill $! && wait $!"
    export RECENCY_URL="http://127.0.0.1:$port"
    curl --silent --fail --output /dev/null --retry 30 --retry-delay 1 --retry-all-errors "$RECENCY_URL/readyz"
}
