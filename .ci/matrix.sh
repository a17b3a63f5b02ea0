#!/usr/bin/env bash
# Tests the other ends of the peer ranges on Node 24, in a copy of the working tree. Needs micromamba.
# Usage: matrix.sh [newest] [got15]     (both by default)
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo ".ci/matrix.sh: $*" >&2
  exit 1
}

[ $# -gt 0 ] || set -- newest got15
for leg in "$@"; do
  [[ $leg == newest || $leg == got15 ]] || fail "unknown leg '$leg'. Choose from newest and got15."
done

node24=${XDG_CACHE_HOME:-$HOME/.cache}/stormbrake-node24
if [ ! -x "$node24/bin/node" ]; then
  command -v micromamba >/dev/null || fail 'micromamba is not on PATH, and is needed to install Node 24.'
  micromamba create --yes --quiet --prefix "$node24" --channel conda-forge 'nodejs=24'
fi
export PATH=$node24/bin:$PATH

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z --cached --others --exclude-standard | tar --create --null --files-from - --ignore-failed-read |
  tar --extract --directory "$copy"
cd "$copy"
git init --quiet

# expect NAME PATTERN: without this, an install that changed nothing would test the locked versions again, and pass.
expect() {
  local found
  if [ "$1" = node ]; then
    found=$(npm exec --call 'node --print process.versions.node')
  else
    found=$(node --print "require('./node_modules/$1/package.json').version")
  fi
  [[ $found == $2 ]] || fail "$1 is $found, but should be $2."
  echo "== $1 $found"
}

install() {
  npm install --ignore-scripts --no-audit --no-fund --save-dev --save-exact "$@"
}

newest() {
  local telemetry
  mapfile -t telemetry < <(node --print "Object.keys(require('./package.json').devDependencies).join('\n')" |
    grep '^@opentelemetry/')
  # These pin each other's versions, so npm cannot move them while the lock holds any of them back.
  for name in "${telemetry[@]}"; do npm pkg set "devDependencies[$name]=$(npm view "$name" version)"; done
  rm -rf node_modules package-lock.json
  install got@latest express@4 @types/express@4
  expect express '4.*'
  expect got "$(npm view got version)"
  expect @opentelemetry/sdk-node "$(npm view @opentelemetry/sdk-node version)"
  npm test
  npm run test:package
}

got15() {
  install got@15
  expect got '15.*'
  npm test
}

expect node '24.*'
for leg in "$@"; do "$leg"; done
