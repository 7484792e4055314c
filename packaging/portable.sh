# shellcheck shell=bash
# The build behind the wheel, the RPMs and the portable tarball: conda-forge's compiler, glibc 2.17,
# and every library linked in. scripts/package reads this file.

portable=$PWD/build/portable
# What the build takes from outside conda-forge lies here, apart from the system's other headers.
extras=$portable/extras
notices=$portable/notices
# The stable ABI, as nanobind uses it, begins with the last of these.
pythons=(3.10 3.11 3.12)
portable_options=(-DLOCUS_PORTABLE=ON -DCMAKE_INSTALL_LIBDIR=lib64 "-DLOCUS_NOTICES=$notices"
    "-DLOCUS_PUGIXML_HEADERS=$extras/include")

# conda-forge has no static library of a current pugixml.
stage_pugixml() {
    local sources=${PUGIXML_SOURCES:-}
    mkdir -p "$extras"/{include,lib} "$notices/pugixml"
    if [[ $sources ]]; then
        [[ -f $sources/src/pugixml.cpp ]] || die "PUGIXML_SOURCES=$sources has no src/pugixml.cpp"
        install -C -m 644 -t "$extras/include" "$sources"/src/pugi*.hpp
        install -m 644 -t "$notices/pugixml" "$sources/LICENSE.md"
        "$CXX" -O2 -DNDEBUG -fPIC -c "$sources/src/pugixml.cpp" -o "$extras/pugixml.o"
        rm -f "$extras/lib/libpugixml.a"
        ar rcs "$extras/lib/libpugixml.a" "$extras/pugixml.o"
        return
    fi
    command -v dpkg-query >/dev/null ||
        die "without Debian's packages, unpack pugixml's sources and name the folder in PUGIXML_SOURCES"
    install_packages libpugixml-dev
    install -C -m 644 -t "$extras/include" /usr/include/pugi*.hpp
    # Code that was built with glibc 2.38 or later calls strtol by a new name.
    objcopy -D --redefine-sym __isoc23_strtol=strtol "/usr/lib/$(uname -m)-linux-gnu/libpugixml.a" "$extras/libpugixml.a"
    install -C -m 644 -t "$extras/lib" "$extras/libpugixml.a"
    install -m 644 -t "$notices/pugixml" /usr/share/doc/libpugixml-dev/copyright
}

# conda keeps a package's licences in its cache, and records where.
stage_notices() {
    local package cached
    for package in fmt cli11 nlohmann_json yaml tomlplusplus libarchive zlib bzip2 liblzma-static zstd-static; do
        cached=$(grep -ohP '"extracted_package_dir": "\K[^"]+' "${conda_prefix:?}/conda-meta/$package"-[0-9]*.json)
        [[ -d $cached/info/licenses ]] ||
            die "conda's cache has lost the licence of $package; remove build/conda and try again"
        install -D -m 644 -t "$notices/${package%-static}" "$cached"/info/licenses/*
    done
}

prepare_portable() {
    use_conda_forge
    stage_pugixml
    stage_notices
    say "Building build/portable, which takes some minutes the first time"
}

# pip and the preset take turns in one folder. Each keeps the other's objects, but not its settings.
forget_settings() { rm -f "$portable/CMakeCache.txt"; }

# configure_portable [CMAKE_OPTION...]
configure_portable() {
    prepare_portable
    forget_settings
    cmake --preset release -B "$portable" --log-level=WARNING "${portable_options[@]}" "$@" >/dev/null
}

# stage_slurm_headers FOLDER: prints the CMake option that finds them, or that builds no plugin.
stage_slurm_headers() {
    if [[ -f $1/slurm/spank.h ]]; then
        install -D -C -m 644 -t "$extras/include/slurm" "$1"/slurm/*.h
        echo "-DLOCUS_SLURM_HEADERS=$extras/include"
    else
        echo -DLOCUS_SLURM_HEADERS=
    fi
}

# Installs the interpreters, and one copy of the tools that all of them run.
install_wheel_tools() {
    local version
    for version in "${pythons[@]}"; do
        make_conda_environment "$portable/python$version" \
            "{channels: [conda-forge, nodefaults], dependencies: [python=$version, pip, patchelf]}"
    done
    export PYTHONPATH=$portable/tools PATH=$portable/python${pythons[0]}/bin:$PATH
    [[ -d $PYTHONPATH ]] || python -m pip install --quiet --disable-pip-version-check \
        --root-user-action ignore --target "$PYTHONPATH" 'scikit-build-core>=0.11' 'nanobind>=2.9,<4' auditwheel wheel
}

# build_wheel FOLDER: one wheel that has a module for each of the Pythons. Each imports its own, since
# Python prefers a file that is named for its version. The builds share all objects but the module's.
build_wheel() {
    local version work=$portable/wheel
    prepare_portable
    install_wheel_tools
    rm -rf "$work"
    for version in "${pythons[@]}"; do
        say "Building the module for Python $version"
        forget_settings
        "$portable/python$version/bin/python" -m pip wheel . --quiet \
            --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir "$work/$version" \
            --config-settings "build-dir=$portable" "${portable_options[@]/#-D/--config-settings=cmake.define.}"
        python -m wheel unpack --dest "$work/all" "$work/$version"/*.whl >/dev/null
    done
    add_wheel_notices "$(echo "$work"/all/*/*.dist-info)/licenses/notices"
    python -m wheel pack --dest-dir "$work" "$work"/all/* >/dev/null
    python -m wheel tags --remove --python-tag "cp${pythons[0]/./}" "$work"/*.whl >/dev/null
    python -m auditwheel repair --plat "manylinux_2_17_$(uname -m)" --only-plat --wheel-dir "$1" \
        "$work"/*.whl 2>"$work/log" || die "$(cat "$work/log")"
}

add_wheel_notices() {
    cp -r "$notices" "$1"
    install -D -m 644 -t "$1/nanobind" "$(find "$PYTHONPATH"/nanobind-*.dist-info -name LICENSE)"
    mkdir "$1/robin-map"
    sed '/\*\//q' "$PYTHONPATH/nanobind/ext/robin_map/include/tsl/robin_map.h" >"$1/robin-map/LICENSE"
}
