#!/bin/sh
# Installs the pinned coding agents into .agents/, which git ignores. Does nothing if they are current.
set -eu

pins=$(cd "$(dirname "$0")" && pwd)
target=$pins/../../../.agents

cmp -s "$pins/package-lock.json" "$target/installed-lock.json" && exit 0

if ! node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b < 20006 ? 1 : 0)'; then
    echo "The agents need Node.js 20.6 or newer, with npm." >&2
    exit 1
fi

mkdir -p "$target"
cp "$pins/package.json" "$pins/package-lock.json" "$target"
cd "$target"
# Not `npm ci`, which refuses a lock file that lacks the optional builds for other platforms.
npm install --ignore-scripts --no-audit --no-fund --loglevel=error
# The only install scripts that matter: each puts its native program in place.
node node_modules/@anthropic-ai/claude-code/install.cjs
node node_modules/opencode-ai/postinstall.mjs
node node_modules/@opencode/cli/postinstall.mjs
(cd node_modules/bun && node install.js) # Oh My Pi runs on Bun.
# Both versions of OpenCode claim one name. The tests of version 2 put its own folder first on the PATH.
mkdir -p opencode-2
ln -sf ../node_modules/@opencode/cli/bin/opencode.exe opencode-2/opencode
ln -sf ../opencode-ai/bin/opencode.exe node_modules/.bin/opencode
cp "$pins/package-lock.json" installed-lock.json
