#!/usr/bin/env bash
# Installs the programs that `npm run test:stack` starts, and links them into one folder outside the checkout.
# Needs Debian (as root, the first time), Go and micromamba. A second run does nothing.
# Usage: install.sh [collector] [jaeger] [debian] [conda] [clients]     (all by default)
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/stormbrake-stack
bin=$cache/bin
mkdir -p "$bin"

BUILDER=go.opentelemetry.io/collector/cmd/builder@v0.165.0
# This module version is Jaeger 2.12: the v2 tags are not Go module versions.
JAEGER=github.com/jaegertracing/jaeger/cmd/jaeger@v1.75.0
# Jaeger's module has no web UI, so the tests borrow the one in jaeger-query 1.31.
CONDA_PACKAGES=(docker-compose valkey-server jaeger-query)
CLIENT_PACKAGES=(curl python 'urllib3>=2')

fail() {
  echo "test/stack/install.sh: $*" >&2
  exit 1
}

need() {
  command -v "$1" >/dev/null || fail "$1 is not on PATH, and is needed to $2."
}

need_root() {
  [ "$(id -u)" = 0 ] || fail "root is needed to $1."
}

link() {
  [ -x "$1" ] || fail "$1 is missing after its install."
  ln -sfn "$1" "$bin/$2"
}

# once NAME RECIPE COMMAND: runs COMMAND in a folder named for the recipe, unless it has already succeeded there.
once() {
  folder=$cache/$1-$(sha256sum <<<"$2" | cut -c1-12)
  (
    flock 9
    [ -e "$folder/done" ] && exit
    echo "Installing $1 in $folder"
    rm -rf "$folder"
    mkdir "$folder"
    cd "$folder"
    "${@:3}"
    touch done
  ) 9>"$folder.lock"
}

build_collector() {
  need go 'build the Collector'
  go run "$BUILDER" --config "$here/collector-builder.yaml"
}

build_jaeger() {
  need go 'build Jaeger'
  # `go install` refuses a module that has a replace directive, as Jaeger's does.
  go mod init jaeger-build
  go get -tool "$JAEGER"
  go build -trimpath -ldflags '-s -w' -o jaeger "${JAEGER%@*}"
}

create_conda_environment() {
  need micromamba "install $* from conda-forge"
  micromamba create --yes --quiet --prefix "$PWD/env" --channel conda-forge "$@"
}

install_collector() {
  once collector "$BUILDER $(grep -v '^#' "$here/collector-builder.yaml")" build_collector
  link "$folder/out/otelcol" otelcol
}

install_jaeger() {
  once jaeger "$JAEGER" build_jaeger
  link "$folder/jaeger" jaeger
}

install_conda() {
  once conda "${CONDA_PACKAGES[*]}" create_conda_environment "${CONDA_PACKAGES[@]}"
  for program in "${CONDA_PACKAGES[@]}"; do link "$folder/env/bin/$program" "$program"; done
  # Apart, since Valkey installs programs under Redis's names too.
  once redis redis-server create_conda_environment redis-server
  link "$folder/env/bin/redis-server" redis-server
}

install_clients() {
  once clients "${CLIENT_PACKAGES[*]}" create_conda_environment "${CLIENT_PACKAGES[@]}"
  for program in curl python; do link "$folder/env/bin/$program" "$program"; done
}

# Unpacked, not installed: installing them would start servers that listen on every interface.
unpack_prometheus() {
  need apt-get 'download Prometheus and Alertmanager'
  apt-get update -qq
  apt-get download -qq prometheus prometheus-alertmanager
  for package in *.deb; do dpkg-deb --extract "$package" root; done
  rm ./*.deb
}

install_debian() {
  once prometheus 'prometheus prometheus-alertmanager' unpack_prometheus
  link "$folder/root/usr/bin/prometheus" prometheus
  link "$folder/root/usr/bin/promtool" promtool
  link "$folder/root/usr/bin/prometheus-alertmanager" alertmanager
  # Debian's build reads its templates from this path alone.
  local templates=/usr/share/prometheus/alertmanager
  if [ ! -e "$templates/default.tmpl" ]; then
    need_root "put Alertmanager's templates in $templates"
    install -D --mode 644 --target-directory "$templates" "$folder/root$templates"/*.tmpl
  fi
  if ! command -v chromium >/dev/null; then
    need_root 'install chromium'
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation
  fi
  link "$(command -v chromium)" chromium
}

[ $# -gt 0 ] || set -- debian conda clients collector jaeger
for part in "$@"; do
  declare -F "install_$part" >/dev/null || fail "unknown part '$part'. Choose from collector, jaeger, debian, conda and clients."
  "install_$part"
done
