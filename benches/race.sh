# shellcheck shell=bash
# Timing, and the check that two contestants did the same work.

print_header() {
    printf '| Case | Tool | Median | Peak memory | Time over tfenv'"'"'s |\n|---|---|--:|--:|--:|\n'
}

# race CASE REPEATS [NAME PREPARE COMMAND]...
# Each round runs every contestant once, or REPEATS times if it is brief. tfenv comes first.
race() {
    local title=$1 repeats=$2 round index
    shift 2
    local contestants=("$@")
    rm -rf results && mkdir results
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        for ((index = 0; index < $#; index += 3)); do
            eval "${contestants[index + 1]}" >&2
            # Or the last run's writes would be paid for by this one.
            sync
            /usr/bin/time -f %M -a -o "results/$index.kb" hyperfine --shell none --style none --runs "$repeats" \
                --command-name x --export-csv results/last "${contestants[index + 2]}" 2>results/log || { cat results/log >&2 && exit 1; }
            tail -1 results/last | cut -d, -f4 >>"results/$index.seconds"
        done
    done
    for ((index = 0; index < $#; index += 3)); do
        awk -v title="$title" -v name="${contestants[index]}" -v time="$(median "results/$index.seconds")" \
            -v ours="$(median results/0.seconds)" -v kb="$(sort -n "results/$index.kb" | tail -1)" 'BEGIN {
                shown = time < 1 ? sprintf("%.1f ms", time * 1000) : sprintf("%.2f s", time)
                printf "| %s | %s | %s | %d MB | %s |\n", title, name, shown, kb / 1024, name == "tfenv" ? "" : sprintf("%.2fx", time / ours)
            }'
        title=
    done
}

median() {
    sort -g "$1" | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# same_files OURS THEIRS [NAME...]
# Both trees must hold the same files, bar the NAMEs, and files that hold their own tree's path.
same_files() {
    local ours=$1 theirs=$2 line file
    shift 2
    local ignored=(--exclude __pycache__ "${@/#/--exclude=}")
    [ -n "$(ls "$ours")" ]
    while IFS= read -r line; do
        file=${line#Files }
        file=${file%% and *}
        if [ "$line" = "${line#Files }" ] || ! grep -qF "$(realpath "$ours")" "$file"; then
            echo "not the same work: $line" >&2
            exit 1
        fi
    done < <(LC_ALL=C diff --recursive --brief --no-dereference "${ignored[@]}" "$ours" "$theirs")
}
