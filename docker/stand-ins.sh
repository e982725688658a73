#!/usr/bin/env bash
# Imports stand-ins for the Dockerfile's two base images, for a Debian host that can pull none:
#
#   cargo build --release && eval "$(docker/stand-ins.sh)"
#   docker build -f docker/Dockerfile --build-arg BUILDER_IMAGE --build-arg RUNTIME_IMAGE .
#
# The builder holds this host's Rust toolchain, C compiler, fetched crates and release build, so
# cargo works offline there and compiles only what is out of date. The runtime holds only glibc
# and libgcc.
set -euo pipefail

binary=$(realpath "${RECENCY_BIN:-target/release/recency}")
release=$(dirname "$binary")
cargo_home=${CARGO_HOME:-$HOME/.cargo}
toolchain=$(rustc --print sysroot)
builder=recency-stand-in-builder
runtime=recency-stand-in-runtime
fingerprint=$(cat "$0" "$binary" | sha256sum | cut -d' ' -f1)

# The files of the named Debian packages.
package_files() {
    dpkg-query -L "$@" | grep -E '^/(bin|lib|usr/(bin|include|lib))' | while read -r path; do
        [ -d "$path" ] || echo "$path"
    done
}

# The named programs, with the shared libraries that they load.
with_libraries() {
    printf '%s\n' "$@"
    ldd "$@" | grep -oP '/\S+(?= \(0x)'
}

# Turns paths on standard input into tar's list: their directories resolved, and each link
# followed by its target. /bin and /lib are links into /usr.
resolved() {
    printf '%s\n' /bin /lib*
    sort -u | while read -r path; do
        echo "$(realpath "${path%/*}")/${path##*/}"
        [ ! -L "$path" ] || realpath -e "$path" 2>/dev/null || true
    done
}

# import IMAGE [DOCKER_IMPORT_OPTION...] < paths
import() {
    local image=$1
    shift
    resolved | sort -u |
        tar -c -P -f - --transform "s|^$release|/src/target/release|S" --transform 's|^/||S' -T - |
        docker import --change "LABEL recency-stand-in=$fingerprint" "$@" - "$image" >/dev/null
}

builder_files() {
    local gcc_major
    gcc_major=$(gcc -dumpversion)
    package_files gcc "gcc-$gcc_major" "cpp-$gcc_major" "libgcc-$gcc_major-dev" binutils \
        "binutils-$(gcc -dumpmachine | tr _ -)" libc6 libc6-dev linux-libc-dev
    with_libraries /bin/{sh,cp,mkdir} /usr/bin/{cc,as,ar,ld} "$(gcc -print-prog-name=cc1)"
    with_libraries "$toolchain"/bin/{cargo,rustc} | grep -v "^$toolchain/.*lib/"
    printf '%s\n' /etc/alternatives/cc /etc/ssl/certs/ca-certificates.crt "$toolchain/lib" \
        "$cargo_home/registry" "$release"/{.fingerprint,build,deps}
    [ ! -e "$cargo_home/config.toml" ] || echo "$cargo_home/config.toml"
}

is_current() {
    [ "$(docker image inspect -f '{{index .Config.Labels "recency-stand-in"}}' "$1" 2>/dev/null)" = "$fingerprint" ]
}

# Sourced, it only lends its functions to those that import other images.
[ "${BASH_SOURCE[0]}" = "$0" ] || return 0

if ! is_current "$builder" || ! is_current "$runtime"; then
    docker image rm "$builder" "$runtime" >/dev/null 2>&1 || true
    # The build stages left on the old builder would keep its gigabytes on disk.
    docker image prune --force --filter label=recency-stand-in >/dev/null
    with_libraries "$binary" | grep -vxF "$binary" | import "$runtime"
    builder_files | import "$builder" --change \
        "ENV PATH=$toolchain/bin:/usr/bin CARGO_HOME=$cargo_home CARGO_NET_OFFLINE=true TMPDIR=/src/target"
fi
echo "export BUILDER_IMAGE=$builder RUNTIME_IMAGE=$runtime"
