#!/usr/bin/env bash
# Installs the programs that judge Reelhouse in the interop tests and stand beside it in the
# benchmarks. Needs Linux, micromamba, Java 17, Maven and about 5 GB. A second run is quick.
# The benchmarks need three more: pass `lance lerobot-lance lerobot-doctor`.
set -euo pipefail

peers=${REELHOUSE_PEERS:-$HOME/.cache/reelhouse-peers}
mkdir -p "$peers"

for program in micromamba java mvn; do
  command -v "$program" >/dev/null || { echo "error: the peers need $program on PATH" >&2; exit 1; }
done

# Runs install_<name> unless this very recipe has run to its end before.
ensure() {
  local recipe="install_${1//-/_}" stamp="$peers/$1/.installed"
  [ "$(cat "$stamp" 2>/dev/null)" = "$(declare -f "$recipe")" ] && return
  echo "installing $1 in $peers"
  rm -rf "${peers:?}/$1"
  "$recipe" "$peers/$1"
  declare -f "$recipe" >"$stamp"
}

conda_create() { micromamba create --quiet --yes --channel conda-forge --prefix "$@"; }
pip_install() { "$peers/lerobot/bin/uv" pip install --quiet --python "$1/bin/python" "${@:2}"; }

install_lerobot() {
  conda_create "$1" python=3.12 pip uv pytorch-cpu=2.10 torchvision torchcodec ffmpeg
  pip_install "$1" 'lerobot[dataset,training]==0.7.1' botocore
}

# Over the environment of 0.7.1, with older copies of the libraries that 0.6.1 does not accept.
install_lerobot_v06() {
  "$peers/lerobot/bin/python" -m venv --system-site-packages "$1"
  pip_install "$1" 'huggingface-hub<2'
  pip_install "$1" --no-deps lerobot==0.6.1 datasets==4.8.5 pandas==2.3.3 'numpy<2.3' \
    fsspec==2026.2.0 dill==0.4.1 multiprocess==0.70.19 pytz tzdata
}

install_lerobot_v21() {
  "$peers/lerobot/bin/python" -m venv --system-site-packages "$1"
  pip_install "$1" --no-deps lerobot==0.3.3 datasets==3.6.0 huggingface-hub==0.35.3 \
    fsspec==2025.3.0 dill==0.3.8 multiprocess==0.70.16 deepdiff orderly-set imageio decord==0.6.0 \
    pyserial
}

install_paimon() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet pypaimon==2.1.0 paimon-mosaic==0.2.0 pyspark==4.0.5 \
    av fastavro ruff mypy
}

install_jars() {
  mvn --quiet --batch-mode dependency:copy -DoutputDirectory="$1" \
    -Dartifact=org.apache.paimon:paimon-spark-4.0_2.13:2.1.0
}

install_parquet() {
  python3 -m venv "$1"
  pip_install "$1" pyarrow==27.0.0 duckdb==2.0.1 polars==2.2.0 fastparquet==2026.11.0
}

# The oldest Python and dependencies that python/ accepts, and the tools that build it.
install_python() {
  conda_create "$1" python=3.10 pip
  pip_install "$1" pyarrow==14.0.2 'numpy<2' tqdm==4.64.0 botocore==1.31.0 hatchling build
}

install_minio() { conda_create "$1" minio-server rclone; }

install_node_av() { npm install --silent --ignore-scripts --prefix "$1" node-av@6.1.1; }

install_node_lts() { conda_create "$1" nodejs=26; }

install_lance() {
  install_lerobot_v06 "$1"
  "$1/bin/python" -m pip install --quiet lerobot-lancedb==0.3.1
}

# Lance's reader within LeRobot 0.7.1.
install_lerobot_lance() {
  "$peers/lerobot/bin/python" -m venv --system-site-packages "$1"
  "$1/bin/python" -m pip install --quiet 'lerobot[lancedb-convert]==0.7.1'
}

install_lerobot_doctor() {
  python3 -m venv "$1"
  pip_install "$1" lerobot-doctor==0.2.0
}

for peer in lerobot lerobot-v06 lerobot-v21 paimon parquet python jars minio node-av node-lts "$@"; do
  ensure "$peer"
done
