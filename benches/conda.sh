# shellcheck shell=bash disable=SC2154,SC2016
# The cases against pixi, each on one set of conda packages.

pixi_install='pixi install --frozen --quiet --manifest-path scratch/pixi'

# tfenv alone runs the activation scripts, one of which makes links under auto-load.
same_packages() {
    same_files scratch/ours/conda scratch/pixi/.pixi/envs/default conda-meta CACHEDIR.TAG .gitignore .messages.txt auto-load
}

# empty_cache SET SERVER [CONDITIONS]
empty_cache() {
    prepare "$1" "$2"
    race "$1: empty cache${3:+, $3}" 1 tfenv 'rm -rf scratch/ours scratch/tfenv-cache' "$(provision "sets/$1.toml")" \
        pixi 'rm -rf scratch/pixi/.pixi scratch/pixi-cache' "$pixi_install"
    same_packages
}

case_cold() {
    empty_cache "$1" "$fast"
}

case_throttled() {
    empty_cache "$1" "$slow" '10 MB/s a connection'
}

# installed SET [OPTION]: leaves the set installed by tfenv and by pixi, unless the last case did.
installed() {
    [ "$(cat scratch/installed 2>/dev/null)" != "$*" ] || return 0
    prepare "$1" "$fast"
    eval "$(provision "sets/$1.toml") ${2:-}" >&2
    $pixi_install 2>/dev/null
    echo "$*" >scratch/installed
}

# second_prefix SET HOW [OPTION]: each tool makes a further prefix from its cache, while the earlier ones stay.
second_prefix() {
    local name="$1: second prefix, $2" ours='rm -rf scratch/ours' theirs='rm -rf scratch/pixi/.pixi' install run
    install="$(provision "sets/$1.toml") ${3:-}"
    run="$tfenv run --manifest sets/$1.toml --prefix scratch/ours --locked --quiet ${3:-} -- true"
    installed "$1" "${3:-}"
    # Moving or deleting a hard link counts as a change of its file, so each round starts with a first prefix that stays.
    local first_ours="$ours scratch/first; ${install/scratch\/ours/scratch/first}"
    race "$name" 1 tfenv "$first_ours" "$install" pixi "$theirs" "$pixi_install"
    same_packages
    race "$name, with a first command" 1 tfenv "$first_ours" "$run" pixi "$theirs" 'pixi run --frozen --manifest-path scratch/pixi -- true'
    [ -z "${3:-}" ] || race "$name, just after one was deleted" 1 tfenv "$ours" "$install" pixi "$theirs" "$pixi_install"
}

case_hardlink() {
    second_prefix "$1" 'hard links' --link-mode=hardlink
}

case_reflink() {
    mirror "$1"
    mount_xfs
    empty_cache "$1" "$fast" XFS
    echo "$1 " >scratch/installed
    second_prefix "$1" 'clones on XFS'
    unmount_xfs
}

case_unshared() {
    installed "$1"
    race "$1: second prefix, no links or clones" 1 tfenv 'rm -rf scratch/ours' "$(provision "sets/$1.toml")" \
        'pixi, hard links' 'rm -rf scratch/pixi/.pixi' "$pixi_install"
    same_packages
}

case_installed() {
    installed "$1"
    race "$1: nothing to do" 20 tfenv : "$(provision "sets/$1.toml")" pixi : "$pixi_install"
    race "$1: \`run -- true\`" 10 tfenv : "$tfenv run --manifest sets/$1.toml --prefix scratch/ours -- true" \
        pixi : 'pixi run --frozen --manifest-path scratch/pixi -- true'
    find scratch/ours/conda -type f -print0 | xargs -0 sha256sum >scratch/sums
    race "$1: \`verify\`" 1 tfenv : "$tfenv verify --prefix scratch/ours" sha256sum : 'sha256sum --check --quiet scratch/sums'
}

case_lock() {
    mirror "$1"
    [ -e mirror/full/conda-forge ] || python "$benches/full_channel.py" mirror/conda-forge mirror/full/conda-forge
    start_afresh
    printf '[mirrors]\nconda-forge = ["%s/full/conda-forge"]\n' "$slow" >scratch/config.toml
    cp "sets/$1.toml" scratch/set.toml
    pixi_manifest "$slow/full" >scratch/pixi/pixi.toml
    sed -n '/^packages/,$p' scratch/set.toml | grep -o '"[^"]*"' | sed -E 's/=(.*)"/" = "\1.*"/; t; s/$/ = "*"/' >>scratch/pixi/pixi.toml
    local ours="$tfenv lock scratch/set.toml" theirs='pixi lock --manifest-path scratch/pixi'
    race "$1: first \`lock\`, 10 MB/s a connection" 1 tfenv 'rm -rf scratch/set.lock scratch/tfenv-cache' "$ours" \
        pixi 'rm -rf scratch/pixi/pixi.lock scratch/pixi-cache' "$theirs"
    race "$1: \`lock\`, cached shards" 1 tfenv 'rm scratch/set.lock' "$ours" pixi 'rm scratch/pixi/pixi.lock' "$theirs"
    diff <(pins scratch/set.lock conda | cut -d' ' -f1 | sort) \
        <(sed -nE 's|^ +- conda: .*/(.*)-[^-]*-[^-]*$|\1|p' scratch/pixi/pixi.lock | sort) >&2
}
