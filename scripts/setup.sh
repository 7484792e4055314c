# shellcheck shell=bash
# Shared by the scripts: installs what they need, and builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

library_packages=(libfmt-dev libcli11-dev nlohmann-json3-dev libpugixml-dev libtomlplusplus-dev
    libyaml-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev)
build_packages=(g++ cmake ninja-build libslurm-dev "${library_packages[@]}")
test_library_packages=(libgtest-dev libgmock-dev librapidcheck-dev)
test_packages=("${test_library_packages[@]}" python3-pytest python3-pytest-xdist zstd xz-utils
    hwloc-nox libhwloc-dev python3-prometheus-client)
conda_test_packages=(gtest gmock rapidcheck pytest pytest-xdist zstd xz libhwloc prometheus_client)
bench_packages=(libbenchmark-dev libhwloc-dev hwloc-nox hyperfine jq numactl time)
# shellcheck disable=SC2034
lint_packages=("${bench_packages[@]}" clang-format-22 clang-tidy-22 libopenmpi-dev python3-dev
    shellcheck)
venv=$PWD/build/venv

say() { printf '\n== %s\n' "$*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }

# Installs those of the Debian packages that are missing.
install_packages() {
    command -v dpkg-query >/dev/null ||
        die "this script needs Debian or Ubuntu; elsewhere, see docs/install.md"
    local package missing=() sudo=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask root to run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${sudo[@]}" apt-get -qq update
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs PyPI packages into $venv.
install_python_packages() {
    install_packages python3-venv
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Prints the CMake option that has our NVML declarations checked against NVIDIA's own header.
nvml_header_option() {
    install_python_packages nvidia-nvml-dev >&2
    echo "-DLOCUS_NVML_HEADER_DIR=$(find "$venv" -name nvml.h -printf %h -quit)"
}

conda_prefix=$PWD/build/conda

# make_conda_environment PREFIX YAML: keeps an environment that has all of these lines already.
make_conda_environment() {
    local tool create=(env create) file=$1.yml
    if [[ -e $1/environment.yml ]] && ! grep -qvxFf "$1/environment.yml" <<<"$2"; then return; fi
    tool=$(command -v micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | sed -n 1p) ||
        die "this needs micromamba, mamba or conda on PATH; see docs/install.md"
    [[ $tool == *conda ]] || create+=(--yes)
    say "Installing packages of conda-forge into ${1#"$PWD"/}"
    rm -rf "$1"
    mkdir -p "${1%/*}"
    echo "$2" >"$file"
    # The compiler then builds for glibc 2.17, so the result runs on a cluster's older nodes too.
    CONDA_OVERRIDE_GLIBC=2.17 "$tool" "${create[@]}" --quiet --prefix "$1" --file "$file" >/dev/null
    mv "$file" "$1/environment.yml"
}

# use_conda_forge [PACKAGE...]: makes build/conda from environment.yml and these packages, and puts
# its tools first on PATH.
use_conda_forge() {
    make_conda_environment "$conda_prefix" "$(cat environment.yml; for name; do echo "  - $name"; done)"
    export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix
    export CC=$conda_prefix/bin/gcc CXX=$conda_prefix/bin/g++
}

can_use_apt() {
    command -v apt-get >/dev/null || return
    ((EUID == 0)) || sudo -n true 2>/dev/null || [[ " $(id -Gn) " == *" sudo "* ]]
}

# can_configure [CMAKE_OPTION...]: a trial in a folder of its own, so that a failure leaves no
# compiler in a build's cache.
can_configure() {
    local trial status=0 compiler
    compiler=$("${CXX:-c++}" -dumpversion 2>/dev/null) && ((${compiler%%.*} >= 12)) || return
    trial=$(mktemp -d)
    cmake --preset release -B "$trial" "$@" &>/dev/null || status=1
    rm -r "$trial"
    return $status
}

# provide_dependencies PRESET [tests]: from apt, else from the system, else from conda-forge.
provide_dependencies() {
    local cache=build/$1/CMakeCache.txt from_apt=("${build_packages[@]}") from_conda=() options=()
    if [[ ${2:-} ]]; then
        from_apt+=("${test_packages[@]}") from_conda=("${conda_test_packages[@]}")
        options=(-DLOCUS_BUILD_TESTS=ON)
    fi
    if grep -qsF "$conda_prefix" "$cache"; then
        use_conda_forge "${from_conda[@]}"
    elif can_use_apt; then
        install_packages "${from_apt[@]}"
    elif ! can_configure "${options[@]}"; then
        use_conda_forge "${from_conda[@]}"
        # It would keep to the system's compiler.
        rm -f "$cache"
    fi
}

lab_cache=${XDG_CACHE_HOME:-$HOME/.cache}/locus-lab

# install_from_conda_forge FOLDER PACKAGE...
install_from_conda_forge() {
    local prefix=$lab_cache/$1
    [[ $(cat "$prefix/installed" 2>/dev/null) != "${*:2}" ]] || return 0
    command -v micromamba >/dev/null ||
        die "Open MPI 5 and PyTorch come from conda-forge; install micromamba and put it on PATH"
    say "Installing ${*:2}"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "${@:2}" >/dev/null
    echo "${*:2}" >"$prefix/installed"
}

install_pytorch() { install_from_conda_forge pytorch 'pytorch=2.*=cpu_generic*' nomkl; }

# Beside the labs' PyTorch. DeepSpeed's operators are not built.
install_deepspeed() {
    local prefix=$lab_cache/deepspeed
    [[ ! -x $prefix/bin/deepspeed ]] || return 0
    say "Installing DeepSpeed"
    "$lab_cache/pytorch/bin/python" -m venv --system-site-packages "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check deepspeed
}

# build PRESET TARGET [CMAKE_OPTION...]
build() {
    say "Building build/$1"
    cmake --preset "$1" --log-level=WARNING "${@:3}" >/dev/null
    cmake --build --preset "$1" --target "$2"
}
