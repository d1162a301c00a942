#!/bin/sh
# Make a git repository with one commit for each source release of a PyPI package, as input for dreamer.py.
# Usage: release_history.sh NEW_FOLDER PACKAGE VERSION...
set -eu
folder=$1 package=$2
shift 2
pip=$(dirname "$0")/../.venv/bin/pip
downloads=$(mktemp -d)
trap 'rm -r "$downloads"' EXIT
mkdir "$folder"
git -C "$folder" init --quiet --initial-branch main
for version; do
    "$pip" download --quiet --no-deps --no-binary "$package" --dest "$downloads/$version" "$package==$version"
    git -C "$folder" rm -r --quiet --ignore-unmatch .
    tar -x -z --strip-components 1 -C "$folder" -f "$downloads/$version"/*.tar.gz
    git -C "$folder" add --all
    git -C "$folder" -c user.name=release -c user.email=release@example.invalid commit --quiet --message "$version"
done
