# Sourced by each part: sets up .venv, and makes the part's own folder, $work.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../tools/environment.sh"
work=$PWD/.ci/work/$(basename "$0")
mkdir -p "$work"

# Options for pytest. One network stands for the four, which share their code.
quick=(-m 'not slow' -k 'not (neural- or nearest-talker)')

# Puts a Python from conda-forge in $work/conda. Takes its version, then options for micromamba.
install_python() {
    [[ -d $work/conda ]] ||
        micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$work/conda" \
            --override-channels --channel conda-forge "python=$1" "${@:2}"
}
