# What building locus needs, for users without root. The scripts add packages to the last list.
name: locus
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx >=12
  - binutils
  - cmake >=3.22
  - ninja
  - fmt
  - cli11
  - nlohmann_json
  - pugixml
  - yaml
  - tomlplusplus
  - libarchive
  - zlib
  - bzip2
  - liblzma-static
  - zstd-static
