#!/bin/sh
# Runs the tests that need PostgreSQL, and the store's other tests as a member of a team. Arguments go to pytest.
# The server's programs come from $POSTGRES_BIN, or else from conda-forge into $POSTGRES_PREFIX or .postgres/.
set -eu

cd "$(dirname "$0")/../../.."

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

[ $# -gt 0 ] || set -- -n 2 tests/slow/postgres tests/store tests/engine tests/knowledge tests/background/worker \
    tests/background/historian tests/background/dreamer tests/background/brief tests/background/test_retention.py \
    tests/background/llm/test_spend.py tests/library --ignore tests/library/test_surface.py tests/daemon/dashboard \
    tests/agents/importing/test_import.py tests/admin/migrate
exec .venv/bin/pytest --on-postgres -m "not agents and not browser and not sqlite" "$@"
