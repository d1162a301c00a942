#!/bin/sh
# Runs the tests that need PostgreSQL, and the store's other tests as a member of a team. Arguments go to pytest.
# The server's programs come from $POSTGRES_BIN, or else from conda-forge into $POSTGRES_PREFIX or .postgres/.
set -eu

cd "$(dirname "$0")/../.."

if [ -z "${POSTGRES_BIN:-}" ]; then
    prefix=${POSTGRES_PREFIX:-$PWD/.postgres}
    POSTGRES_BIN=$prefix/bin
    if [ ! -e "$prefix/.ready" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "Install micromamba, or set POSTGRES_BIN to the bin folder of a PostgreSQL with pgvector." >&2
            exit 1
        fi
        umask 022 # under root, the server runs as nobody
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge postgresql pgvector
        touch "$prefix/.ready"
    fi
fi
export POSTGRES_BIN

[ $# -gt 0 ] || set -- -n 2 tests/postgres tests/store tests/proxy tests/memory tests/worker tests/tools \
    tests/historian tests/dreamer tests/library --ignore tests/library/test_surface.py \
    tests/search tests/models/test_spend.py tests/dashboard tests/care/test_retention.py \
    tests/importing/test_import.py tests/migrate tests/sidekick
exec .venv/bin/pytest --on-postgres -m "not agents and not browser and not sqlite" "$@"
