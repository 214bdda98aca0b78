#!/usr/bin/env bash
# Installs the servers that `make up` and the tests run, at pinned versions, and prints where.
# Needs x86-64 Linux with glibc 2.35 or newer, micromamba, Java 17 or newer, and Maven.
set -euo pipefail

# PostgreSQL will not run as root, so root's copy goes where another user can read it.
[ "$(id -u)" = 0 ] && cache=/var/cache || cache="${XDG_CACHE_HOME:-$HOME/.cache}"
tools="${YARDWATCH_TOOLS:-$cache/yardwatch/tools}"
stamp="$tools/$(sha256sum < "$0" | cut -c1-16).installed"

install() {
  for program in micromamba java mvn; do
    command -v $program > /dev/null || { echo "$0: install $program first"; exit 1; }
  done
  rm -rf "$tools"/{conda,kafka,triton} "$tools"/*.installed
  mkdir -p "$tools/kafka"

  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge \
    buf=1.66.0 kafkacat=1.7.1 mediamtx=1.17.1 mosquitto=2.0.20 postgresql=18.6 \
    python=3.11 seaweedfs=4.18

  cat > "$tools/kafka/pom.xml" << 'POM'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>yardwatch</groupId> <artifactId>kafka</artifactId> <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId> <artifactId>kafka_2.13</artifactId> <version>4.1.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId> <artifactId>slf4j-simple</artifactId> <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
POM
  mvn --quiet --batch-mode --file "$tools/kafka" dependency:copy-dependencies -DoutputDirectory=libs

  # NVIDIA's wheel holds Triton 2.51 with its Python backend. With NumPy 2 all outputs are empty.
  "$tools/conda/bin/python" -m venv "$tools/triton"
  "$tools/triton/bin/pip" install --quiet --no-deps \
    nvidia-pytriton==0.7.0 numpy==1.26.4 openvino==2026.5.1
  server="$tools/triton/lib/python3.11/site-packages/pytriton/tritonserver"
  cp "$server/python_backend_stubs/3.11/triton_python_backend_stub" "$server/backends/python/"
  touch "$stamp"
}

[ -e "$stamp" ] || install >&2
echo "$tools"
