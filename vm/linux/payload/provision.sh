#!/bin/sh
# Installs the locked toolchain, proves it and records it. Every Linux target runs this, as root.
set -eu
payload=$(cd "$(dirname "$0")" && pwd)
prefix='' accept_licenses=''
# shellcheck disable=SC1091
. "$payload/settings.sh"

umask 022
mkdir -p /usr/local/bin /usr/local/share/tfenv
tfenv=/usr/local/bin/tfenv
cp "$payload/tfenv" $tfenv
chmod 755 $tfenv

export TFENV_CACHE_DIR="$payload/cache"
$tfenv provision "$payload/manifest.toml" --locked --prefix "$prefix" ${accept_licenses:+"$accept_licenses"}
$tfenv verify --prefix "$prefix"
$tfenv doctor --prefix "$prefix"
$tfenv sbom "$payload/manifest.toml" --locked --output /usr/local/share/tfenv/sbom.cdx.json
