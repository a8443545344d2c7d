# shellcheck shell=bash disable=SC2154,SC2016
# Archive formats, scale, and the commands that no peer has.

# archive NAME FILE KEYS: a manifest table for a file of sets/.
archive() {
    printf '[archives.%s]\npath = "../sets/%s"\nsha256 = "%s"\n%s\n' "$1" "$2" "$(sha256sum <"sets/$2" | cut -c1-64)" "$3"
}

# As in NVIDIA's installers, the toolkit's folders lie between those of the driver and the profilers.
make_installer() {
    local from=scratch/ours/conda cuda=scratch/ours/conda/targets/x86_64-linux to=scratch/installer
    installed modern
    mkdir -p $to/{Display.Driver,cublas,nsight,nvcc,samples}
    cp -L $from/lib/libcudnn_{ops,adv}_*.so.8 $to/Display.Driver/
    cp -L $cuda/lib/libcublas{,Lt}.so.12 $to/cublas/
    cp -rL $from/lib/jvm/lib $to/nsight/
    cp -rL $from/nvvm $cuda/include $to/nvcc/
    cp -L $from/bin/bazel-real $to/samples/
    (cd $to && 7zz a -bso0 -bsp0 -mx=3 -ms=on -mf=BCJ2 "$work/sets/installer.7z" .)
}

case_sevenzip() {
    [ -e sets/installer.7z ] || make_installer
    start_afresh
    archive cuda installer.7z 'include = ["cublas", "nvcc"]' >scratch/7z.toml
    "$tfenv" lock --quiet scratch/7z.toml >/dev/null
    race 'Solid 7z, half wanted' 1 tfenv 'rm -rf scratch/ours' "$(provision scratch/7z.toml)" \
        'sha256sum, `7z x`' 'rm -rf scratch/all' 'sh -c "sha256sum sets/installer.7z && 7zz x -oscratch/all sets/installer.7z"' \
        'the same, filtered' 'rm -rf scratch/some' 'sh -c "sha256sum sets/installer.7z && 7zz x -oscratch/some sets/installer.7z cublas nvcc"'
    same_files scratch/ours/cuda scratch/some
    echo "7z: $(du -sm scratch/all | cut -f1) MiB, of which $(du -sm scratch/some | cut -f1) wanted" >&2
}

# Four packages of 2,600 real headers and sources each.
make_sdk() {
    local part
    installed modern
    (cd scratch/ours/conda && find . -type f -size -400k -size +0 ! -name '*[!A-Za-z0-9._-]*' ! -name '*.pyc' | sort >"$work/scratch/sdk")
    for part in 1 2 3 4; do
        {
            echo "<Wix xmlns='http://schemas.microsoft.com/wix/2006/wi'><Product Id='*' Name='sdk' Language='1033' Version='1.0' Manufacturer='x'"
            echo " UpgradeCode='00000000-0000-0000-0000-00000000000$part'><Package Compressed='yes'/><Media Id='1' Cabinet='sdk.cab' EmbedCab='yes'/>"
            echo "<Directory Id='TARGETDIR' Name='SourceDir'>"
            sed -n "$((part * 2600 - 2599)),$((part * 2600))p" scratch/sdk | awk -F/ -v part="$part" '
                NR % 100 == 1 { printf "<Directory Id=\"d%d\" Name=\"include%d-%d\"><Component Id=\"c%d\" Guid=\"*\">\n", NR, part, NR, NR }
                { printf "<File Id=\"f%d\" Name=\"%d-%s\" Source=\"scratch/ours/conda/%s\"/>\n", NR, NR, $NF, $0 }
                NR % 100 == 0 { print "</Component></Directory>" }'
            echo "</Directory><Feature Id='all'>$(seq -f "<ComponentRef Id='c%g'/>" 1 100 2600)</Feature></Product></Wix>"
        } >scratch/sdk.wxs
        wixl --output "sets/sdk$part.msi" scratch/sdk.wxs
    done
}

case_msi() {
    local part
    [ -e sets/sdk4.msi ] || make_sdk
    start_afresh
    for part in 1 2 3 4; do archive "$part" "sdk$part.msi" ''; done >scratch/msi.toml
    "$tfenv" lock --quiet scratch/msi.toml >/dev/null
    race 'MSIs of 10,400 files' 1 tfenv 'rm -rf scratch/ours' "$(provision scratch/msi.toml)" \
        msiextract 'rm -rf scratch/theirs' 'sh -c "for n in 1 2 3 4; do msiextract -C scratch/theirs/\$n sets/sdk\$n.msi; done"'
    same_files scratch/ours scratch/theirs 'env.*' .gitignore .tfenv-state
}

# Ten times the files, and ten times the packages.
case_scale() {
    local size files packages n
    for size in '10000 1' '100000 1' '10000 100' '100000 1000'; do
        read -r files packages <<<"$size"
        start_afresh
        mkdir scratch/files
        seq "$((files / packages))" | (cd scratch/files && split --lines 1 --suffix-length 5)
        tar --create --zstd --file sets/files.tar.zst --directory scratch/files .
        for ((n = 0; n < packages; n++)); do
            printf '[archives.a%d]\npath = "../sets/files.tar.zst"\n' "$n"
        done >scratch/scale.toml
        "$tfenv" lock --quiet scratch/scale.toml >/dev/null
        race "$files small files in $packages archives" 1 tfenv 'rm -rf scratch/ours' "$(provision scratch/scale.toml)"
    done
}

# MSVC, the Windows SDK and CUDA, from a manifest of the user's whose downloads are in reach.
case_windows() {
    if [ -z "${WINDOWS_MANIFEST:-}" ]; then
        echo "Left out: the Windows toolchain, as WINDOWS_MANIFEST is not set" >&2
        return
    fi
    start_afresh
    local install="$tfenv provision $WINDOWS_MANIFEST --locked --quiet --accept-licenses --prefix scratch/ours --runs-at C:/tf"
    race 'Windows toolchain, empty cache' 1 tfenv 'rm -rf scratch/ours scratch/tfenv-cache' "$install"
    race 'Windows toolchain, full cache' 1 tfenv 'rm -rf scratch/ours' "$install"
    race 'Windows toolchain, second prefix with hard links' 1 \
        tfenv "rm -rf scratch/ours scratch/first; ${install/scratch\/ours/scratch/first} --link-mode hardlink" "$install --link-mode hardlink"
    rm -rf scratch/ours scratch/first
    strace --follow-forks --summary-only --trace=%file,%desc --output scratch/calls sh -c "$install" >&2
    awk -v files="$(find scratch/ours ! -type d | wc -l)" 'BEGIN { print "Calls for each of " files " files:" }
        $NF ~ /^(openat|mkdir|rename|statx|unlink|unlinkat|rmdir|utimensat|write)$/ { printf "  %s: %.2f\n", $NF, $4 / files }' scratch/calls >&2
}

# The commands that no peer has.
case_commands() {
    local gpu=tf2.17-linux-gpu
    start_afresh
    export TFENV_CACHE_DIR=$TFENV_TEST_DIR/cache
    cp "$benches/../manifests/$gpu".* scratch/
    local install="$tfenv provision scratch/$gpu.toml --quiet --accept-licenses --prefix scratch/ours"
    eval "$install" >&2
    race "\`check $gpu\`" 10 tfenv : "$tfenv check $gpu"
    race '`lock --check`' 10 tfenv : "$tfenv lock --check scratch/$gpu.toml"
    race '`init`' 1 tfenv 'rm -rf scratch/new; mkdir scratch/new' "env --chdir scratch/new $tfenv init --tensorflow 2.17 --gpu"
    race '`env`' 10 tfenv : "$tfenv env --prefix scratch/ours"
    race '`list`' 10 tfenv : "$tfenv list --prefix scratch/ours"
    race '`sbom`' 10 tfenv : "$tfenv sbom scratch/$gpu.toml"
    race '`doctor`' 1 tfenv : "$tfenv doctor --prefix scratch/ours"
    race '`bundle`' 1 tfenv 'rm -f scratch/bundle' "$tfenv bundle scratch/$gpu.toml --accept-licenses --output scratch/bundle"
    race '`provision --bundle`' 1 tfenv 'rm -rf scratch/unbundled scratch/empty-cache' \
        "$tfenv provision --bundle scratch/bundle --offline --accept-licenses --prefix scratch/unbundled --cache-dir scratch/empty-cache"
    race '`remove`' 1 tfenv "${install/scratch\/ours/scratch/unbundled}" "$tfenv remove --prefix scratch/unbundled"
    race '`image`' 1 tfenv 'rm -rf scratch/image' "$tfenv image scratch/$gpu.toml --accept-licenses --target container --output scratch/image"
    race '`verify --repair` of one file' 1 tfenv 'rm scratch/ours/conda/bin/patch' "$tfenv verify --repair --prefix scratch/ours"
    race 'Adding one package' 1 tfenv "cp '$benches/../manifests/$gpu'.* scratch/; $install; sed -i 's/\"unzip\"/&, \"bc\"/' scratch/$gpu.toml; $tfenv lock scratch/$gpu.toml" "$install"
    local size
    for size in 10 100; do
        find scratch/ours -printf '[%s / 9,999] Compiling %p; 1s local\n' >scratch/lines
        while [ "$(stat -c %s scratch/log 2>/dev/null || echo 0)" -lt $((size * 1000000)) ]; do cat scratch/lines >>scratch/log; done
        race "\`explain\`, $size MB" 1 tfenv : "$tfenv explain scratch/log"
    done
}
