#!/usr/bin/env bash
# Installs jubic in a temporary folder as a user would, and runs the pruning network there.
#
#     scripts/check-install.sh archive FILE.tar.gz
#     scripts/check-install.sh cargo [options of `cargo install`]    # the last commit
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

case "${1-}" in
archive)
    (cd "$(dirname "$2")" && sha256sum --check "$(basename "$2").sha256")
    mkdir "$scratch/bin"
    tar -xzf "$2" -C "$scratch/bin" --strip-components=1
    for file in LICENSE THIRD-PARTY-NOTICES.txt README.md docs/cli.md examples/pruning.jubi \
        completions/jubic.bash editors/vim/syntax/jubi.vim editors/vscode/package.json; do
        test -s "$scratch/bin/$file" || { echo "the archive lacks $file" >&2 && exit 1; }
    done
    ;;
cargo)
    cargo install --locked --git "file://$checkout" --root "$scratch" "${@:2}" jubic
    ;;
*)
    echo "usage: $0 archive FILE.tar.gz | cargo [OPTION…]" >&2
    exit 2
    ;;
esac

# With nothing else on the path or in the environment.
jubic() { env -i HOME="$scratch" "$scratch/bin/jubic" "$@"; }
cd "$scratch"
jubic new network --example pruning
cd network
jubic run pruning.jubi --set steps=2000 --out results | tee software.txt
jubic run pruning.jubi --set steps=2000 --mode hybrid >hybrid.txt
grep -q '^spikes = [1-9]' software.txt
cmp software.txt hybrid.txt
test -s results/spikes.csv
echo "installed by $1: the pruning network runs"
