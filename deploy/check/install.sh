#!/usr/bin/env bash
# Installs what `make deploy-check` needs beyond deploy/local/install.sh, and prints where.
# Needs what that does, and Debian 12's apt for Prometheus, since conda-forge's lacks promtool.
set -euo pipefail

tools="$("$(dirname "$0")/../local/install.sh")/deploy"
stamp="$tools/$(sha256sum < "$0" | cut -c1-16).installed"

prometheus() (
  mkdir -p "$tools/apt/partial" && cd "$tools/apt"
  apt=(apt-get -qq "-oDir::State::Lists=$PWD" "-oDir::Cache=$PWD" -oAPT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download prometheus
  dpkg-deb --extract prometheus_*.deb "$tools/debian"
  rm -r "$tools/apt"
)

install() {
  rm -rf "$tools"
  prometheus &
  # These programs need no libraries, and the server's dependencies are a node's programs.
  micromamba create --yes --quiet --no-deps --prefix "$tools/conda" --channel conda-forge \
    actionlint=1.7.12 docker-compose=5.5.1 etcd=3.4.16 kubernetes-helm=4.2.0 kubernetes-server=1.34.3
  wait $!
  touch "$stamp"
}

[ -e "$stamp" ] || install >&2
echo "$tools"
