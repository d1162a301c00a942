#!/bin/sh
# Checks what can be checked of other systems from here: that every dependency has a wheel, and that the types hold.
set -eu
cd "$(dirname "$0")/.."

resolves() {
    platform=$1
    shift
    .venv/bin/uv pip compile --quiet pyproject.toml --python-version 3.11 --only-binary :all: \
        --python-platform "$platform" --extra postgres "$@" >/dev/null
    echo "The dependencies resolve for $platform."
}

export MACOSX_DEPLOYMENT_TARGET=13.0
resolves x86_64-apple-darwin --extra embeddings
resolves aarch64-apple-darwin --extra embeddings
resolves x86_64-pc-windows-msvc --extra embeddings
resolves x86_64-unknown-linux-musl
resolves aarch64-manylinux_2_28 --extra embeddings

for platform in darwin win32; do
    .venv/bin/mypy --platform $platform --cache-dir .mypy_cache/$platform
done
