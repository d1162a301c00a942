#!/bin/sh
# Runs the tests that need PostgreSQL, and the store's other tests as a member of a team. Arguments go to pytest.
# The server's programs come from $POSTGRES_BIN, or else from conda-forge into .postgres/, which git ignores.
set -eu

cd "$(dirname "$0")/../.."

if [ -z "${POSTGRES_BIN:-}" ]; then
    POSTGRES_BIN=$PWD/.postgres/bin
    if [ ! -e .postgres/.ready ]; then
        if ! command -v micromamba >/dev/null; then
            echo "Install micromamba, or set POSTGRES_BIN to the bin folder of a PostgreSQL with pgvector." >&2
            exit 1
        fi
        rm -rf .postgres
        micromamba create --quiet --yes --prefix "$PWD/.postgres" --channel conda-forge postgresql pgvector
        touch .postgres/.ready
    fi
fi
export POSTGRES_BIN

[ $# -gt 0 ] || set -- -n 2 tests/postgres tests/store tests/proxy tests/memory tests/worker tests/tools \
    tests/historian tests/dreamer tests/search tests/models/test_spend.py tests/dashboard tests/care/test_retention.py \
    tests/importing/test_import.py tests/migrate tests/sidekick
exec .venv/bin/pytest --on-postgres -m "not agents and not browser and not sqlite" "$@"
