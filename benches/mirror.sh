# shellcheck shell=bash disable=SC2154
# A loopback nginx that serves the real packages: at full speed, and at 10 MB/s a connection.

fast=http://127.0.0.1:18080
slow=http://127.0.0.1:18081

start_mirror() {
    mkdir -p mirror nginx
    cat >nginx/nginx.conf <<CONF
user $(id -un);
pid nginx.pid;
events {}
http {
    access_log off;
    sendfile on;
    expires 1h;
    types { text/html html; }
    default_type application/octet-stream;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    root $work/mirror;
    server { listen ${fast#http://}; }
    server { listen ${slow#http://}; limit_rate 10m; }
}
CONF
    nginx -p "$work/nginx" -c nginx.conf -e error.log
}

stop_mirror() {
    kill "$(cat "$work/nginx/nginx.pid")"
}

# pins LOCK TABLE: the name, version, file and hash of each entry.
pins() {
    awk -F'"' -v table="[[$2]]" '/^\[/ { inside = $0 == table } inside && /^(name|version|file) = / { printf "%s ", $2 }
        inside && /^sha256 = / { print $2 }' "$1"
}

# mirror SET: locks benches/SET.toml against the real registries, and puts its files on the mirror.
mirror() {
    [ ! -e "sets/$1.mirrored" ] || return 0
    local cache=$TFENV_TEST_DIR/cache name file hash url
    start_afresh
    mkdir -p sets mirror/conda-forge/{linux-64,noarch}
    cp "$benches/$1.toml" sets/
    # tfenv knows where the channel is, and says so with --verbose.
    for url in $("$tfenv" lock "sets/$1.toml" --update --verbose --cache-dir sets/cache 2>&1 | sed -nE 's|^GET (https://.*)/repodata_shards.*|\1|p'); do
        file=mirror/conda-forge/$(basename "$url")/repodata.json
        curl --fail --silent --location --output "$file.zst" "$url/repodata.json.zst"
        zstd --decompress --quiet --force "$file.zst"
    done
    "$tfenv" provision "sets/$1.toml" --quiet --prefix "sets/$1" --cache-dir "$cache" >&2
    while read -r _ _ file hash; do
        ln -f "$cache/artifacts-v1/$hash" "mirror/conda-forge/$file"
    done < <(pins "sets/$1.lock" conda)
    while read -r name _ file hash; do
        mkdir -p "mirror/simple/$name"
        ln -f "$cache/artifacts-v1/$hash" "mirror/simple/$name/$file"
        echo "<a href=\"$file#sha256=$hash\">$file</a>" >>"mirror/simple/$name/index.html"
    done < <(pins "sets/$1.lock" wheel)
    rm -rf "sets/$1" sets/cache
    touch "sets/$1.mirrored"
}

# Empties the scratch folder, which holds every tool's cache and prefix.
start_afresh() {
    mkdir -p scratch
    find scratch -mindepth 1 -delete
    mkdir -p scratch/pixi
    touch scratch/config.toml
    export TFENV_CONFIG=$work/scratch/config.toml TFENV_CACHE_DIR=$work/scratch/tfenv-cache PIXI_HOME=$work/scratch/pixi-home \
        PIXI_CACHE_DIR=$work/scratch/pixi-cache UV_CACHE_DIR=$work/scratch/uv-cache \
        XDG_STATE_HOME=$work/scratch/state
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Puts the scratch folder on a file system that can clone.
mount_xfs() {
    start_afresh
    truncate --size 16G xfs.img
    mkfs.xfs -q xfs.img
    as_root mount -o loop xfs.img scratch
    as_root chown "$(id -u)" scratch
}

unmount_xfs() {
    ! mountpoint --quiet "$work/scratch" || as_root umount "$work/scratch"
    rm -f "$work/xfs.img"
}

provision() {
    echo "$tfenv provision $1 --locked --quiet --prefix scratch/ours"
}

pixi_manifest() {
    printf '[workspace]\nchannels = ["%s/conda-forge"]\nplatforms = ["linux-64"]\n' "$1"
    printf '[system-requirements]\ncuda = "12"\n[dependencies]\n'
}

# prepare SET SERVER: gives tfenv and pixi each a lock of the same files on SERVER.
prepare() {
    local name version file build
    mirror "$1"
    start_afresh
    printf '[mirrors]\nconda-forge = ["%s/conda-forge"]\npypi = ["%s/simple"]\n' "$2" "$2" >scratch/config.toml
    pixi_manifest "$2" >scratch/pixi/pixi.toml
    while read -r name version file _; do
        build=${file##*-}
        build=${build%.conda}
        echo "\"$name\" = { version = \"==$version\", build = \"${build%.tar.bz2}\" }" >>scratch/pixi/pixi.toml
    done < <(pins "sets/$1.lock" conda)
    pixi lock --quiet --manifest-path scratch/pixi 2>/dev/null
}
