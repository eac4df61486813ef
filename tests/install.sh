#!/usr/bin/env bash
# Installs the last commit from a git URL, and this folder from its package, and runs each in an empty folder.
set -euo pipefail
cd "$(dirname "$0")/.."

# Sharing the target folder, and leaving this one crate unoptimised, makes it minutes and not an hour.
CARGO_TARGET_DIR=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR SKEWBENCH_CACHE="$work/cache"

install_and_run() {
  cargo install --locked --force --root "$work" --config profile.release.package.skewbench.opt-level=0 "$@"
  (cd "$(mktemp -d "$work/empty.XXXXXX")" && "$work/bin/skewbench" run burst-merchant --scale 0.002 --runs 1)
}

install_and_run --git "file://$PWD"

cargo package --locked --no-verify --allow-dirty
version=$(cargo pkgid | sed 's/.*[#@]//')
tar xzf "$CARGO_TARGET_DIR/package/skewbench-$version.crate" -C "$work"
install_and_run --path "$work/skewbench-$version"
