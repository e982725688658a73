# shellcheck shell=bash
# For the checks that run containers. Source it after .ci/lib.sh.

# Ends the check as skipped where there is no engine.
need_engine() {
    if ! docker info >/dev/null 2>&1; then
        echo "skipped: there is no Docker engine here"
        exit 0
    fi
}

# The same, and then imports the Dockerfile's base images.
need_docker() {
    need_engine
    local images
    images=$(docker/stand-ins.sh)
    eval "$images"
}

# Compose is a plugin of docker on most hosts. Debian 12's program of that name is too old for a project's `name`.
compose() {
    if docker compose version >/dev/null 2>&1; then
        docker compose "$@"
        return
    fi
    local folder=$PWD/target/compose
    [ -x "$folder/bin/docker-compose" ] ||
        micromamba create --yes --quiet --prefix "$folder" --channel conda-forge docker-compose >&2
    DOCKER_BUILDKIT=0 "$folder/bin/docker-compose" "$@"
}

# compose_build COMPOSE_OPTION...: builds on the images that need_docker imported.
compose_build() {
    compose "$@" build --force-rm \
        --build-arg "BUILDER_IMAGE=$BUILDER_IMAGE" --build-arg "RUNTIME_IMAGE=$RUNTIME_IMAGE"
}

# wait_healthy CONTAINER: waits for the image's own health check to pass.
wait_healthy() {
    for _ in $(seq 120); do
        [ "$(docker inspect -f '{{.State.Health.Status}}' "$1")" != healthy ] || return 0
        sleep 0.5
    done
    docker logs "$1" >&2
    echo "the container $1 did not become healthy" >&2
    return 1
}

# needs_a_name FILE: without a project's name, Compose refuses the file and says how to keep an existing store.
needs_a_name() {
    local refusal
    if refusal=$(unset COMPOSE_PROJECT_NAME && compose -f "$1" config 2>&1); then return 1; fi
    grep -q -- '-p docker to keep' <<<"$refusal"
}
