#!/bin/sh
# Installs tfenv from a release of REPOSITORY, and then provisions MANIFEST if one is given:
#   curl -fsSL REPOSITORY/releases/latest/download/install.sh | sh -s -- REPOSITORY [MANIFEST [OPTION...]]
# TFENV_VERSION names a release's tag, TFENV_SHA256 pins the binary, and TFENV_INSTALL_DIR is where it goes.
set -eu

fail() {
    printf 'error: %s\n  help: %s\n' "$1" "$2" >&2
    exit 1
}

download() {
    curl --fail --silent --show-error --location --proto-redir =https --retry 3 --output "$work/$1" --url "$release/$1" ||
        fail "cannot download $release/$1" "check the repository's address and TFENV_VERSION"
}

# A function, so that a download of this script that is cut short runs nothing.
main() {
    [ $# -gt 0 ] || fail "no repository is named" "pass its address, such as https://HOST/OWNER/NAME"
    release=${1%/}/releases/latest/download
    [ -z "${TFENV_VERSION:-}" ] || release=${1%/}/releases/download/$TFENV_VERSION
    shift
    expected=${TFENV_SHA256:-}
    [ -n "$expected" ] || printf '%s\n' "$release" | grep -Eq '^(https://|http://127\.0\.0\.1:[0-9]+/)' ||
        fail "without HTTPS, anyone on the way could choose the binary and its hash" "use an HTTPS address, or set TFENV_SHA256"
    case $(uname -sm) in
    "Linux x86_64") asset=tfenv-linux-x86_64 program=tfenv ;;
    MINGW*x86_64 | MSYS*x86_64) asset=tfenv-windows-x86_64.exe program=tfenv.exe ;;
    *) fail "there is no binary for $(uname -sm)" "build one with cargo" ;;
    esac

    folder=${TFENV_INSTALL_DIR:-$HOME/.local/bin}
    mkdir -p "$folder"
    work=$(mktemp -d "$folder/.tfenv.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    if [ -z "$expected" ]; then
        download SHA256SUMS
        expected=$(sed -n "s/^\([0-9a-fA-F]*\) [ *]$asset\r\{0,1\}$/\1/p" "$work/SHA256SUMS")
    fi
    download $asset
    found=$(sha256sum <"$work/$asset" | cut -c 1-64)
    [ "$found" = "$(printf %s "$expected" | tr A-F a-f)" ] ||
        fail "$asset has the SHA-256 $found, not ${expected:-one that SHA256SUMS lists}" "do not trust this copy; nothing was installed"
    chmod 755 "$work/$asset"
    mv "$work/$asset" "$folder/$program"
    printf 'Installed %s\n' "$folder/$program" >&2
    case :$PATH: in *:"$folder":*) ;; *) printf 'Put %s on PATH to run it by name\n' "$folder" >&2 ;; esac
    [ $# -eq 0 ] || "$folder/$program" provision "$@"
}

main "$@"
