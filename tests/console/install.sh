#!/usr/bin/env bash
# Installs Debian's Chromium for `make console-check`, unless there is one. It needs root or sudo.
set -euo pipefail

[ -z "${CHROMIUM:-}" ] && ! command -v chromium > /dev/null || exit 0
apt=(apt-get -qq --yes -oDPkg::Lock::Timeout=300)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update
DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --no-install-recommends chromium fonts-liberation > /dev/null
