# shellcheck shell=bash disable=SC2154,SC2016
# The case against uv, on one set of wheels.

# Each tool starts from an empty venv on the same Python, and an empty cache.
case_wheels() {
    prepare "wheels-$1" "$fast"
    cp "sets/wheels-$1.lock" scratch/bare.lock
    grep -v '^packages' "sets/wheels-$1.toml" >scratch/bare.toml
    "$tfenv" provision scratch/bare.toml --quiet --prefix scratch/python --cache-dir scratch/python-cache >&2
    pins "sets/wheels-$1.lock" wheel | awk '$1 != "pip" && $1 != "setuptools" { print $1 "==" $2 " --hash=sha256:" $4 }' >scratch/wheels.txt
    local python=scratch/python/venv/bin/python packages=lib/python3.11/site-packages
    local from="--quiet --no-deps --require-hashes --index-url $fast/simple -r scratch/wheels.txt"
    race "$1 wheels: empty cache" 1 \
        tfenv 'rm -rf scratch/ours scratch/tfenv-cache; $(provision scratch/bare.toml) --cache-dir scratch/python-cache' "$(provision "sets/wheels-$1.toml")" \
        'uv, copying' "rm -rf scratch/uv scratch/uv-cache; uv venv --quiet --python $python scratch/uv" "uv pip install --python scratch/uv --link-mode copy $from" \
        'uv, hard links' "rm -rf scratch/uv scratch/uv-cache; uv venv --quiet --python $python scratch/uv" "uv pip install --python scratch/uv $from"
    # Like pip, tfenv makes no folder that holds nothing.
    find "scratch/uv/$packages" -type d -empty -delete
    same_files "scratch/ours/venv/$packages" "scratch/uv/$packages" RECORD INSTALLER REQUESTED '_virtualenv.*' pip 'pip-*' setuptools 'setuptools-*' \
        pkg_resources _distutils_hack distutils-precedence.pth
}
