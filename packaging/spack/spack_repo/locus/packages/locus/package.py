from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage, generator


class Locus(CMakePackage):
    """Gives each rank of a job the cores, memory, GPU and NIC that belong together."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().as_uri().partition("/packaging/spack/")[0]

    license("Apache-2.0")
    version("main", branch="main")

    variant("mpi", default=False, description="Build the library locus::mpi")
    variant("slurm", default=False, description="Build the plugin for Slurm")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="locus needs GCC 12 or later")

    generator("ninja")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("cli11@2.1:")
    depends_on("fmt@8:")
    depends_on("libarchive compression=bz2lib,lzma,zlib,zstd")
    depends_on("libyaml")
    depends_on("nlohmann-json@3.10:")
    depends_on("pugixml@1.11:")
    depends_on("tomlplusplus")
    depends_on("zlib-api")
    depends_on("mpi", when="+mpi")
    depends_on("slurm", when="+slurm")

    def cmake_args(self) -> "list[str]":
        # An empty value keeps CMake from finding the headers of some other Slurm.
        slurm_headers = self.spec["slurm"].prefix.include if self.spec.satisfies("+slurm") else ""
        return [
            self.define_from_variant("LOCUS_WITH_MPI", "mpi"),
            self.define("LOCUS_SLURM_HEADERS", slurm_headers),
            self.define("CMAKE_UNITY_BUILD", True),
            self.define("CMAKE_UNITY_BUILD_BATCH_SIZE", "0"),
        ]
