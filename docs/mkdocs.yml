# For scripts/manual, which copies the pages beside this file.
site_name: locus
docs_dir: pages
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
  navigation_depth: 3
extra_css: [docs/site.css]
plugins:
  - search:
      separator: '[\s,:!=\[\]()"`/]+' # keeps ids and flags whole
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - tables
  - fenced_code
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}} # as code hosts do
nav:
  - Start:
      - Overview: README.md
      - docs/first-steps.md
      - docs/install.md
      - docs/how-it-works.md
      - docs/glossary.md
      - docs/alternatives.md
      - docs/tested.md
      - docs/speed.md
      - CHANGELOG.md
  - Recipes:
      - docs/recipes/slurm.md
      - docs/recipes/pytorch.md
      - docs/recipes/frameworks.md
      - docs/recipes/shared-box.md
      - docs/recipes/ensemble.md
      - docs/recipes/site-default.md
      - docs/recipes/sites.md
      - docs/recipes/migrating.md
  - Slow or failing:
      - docs/troubleshooting.md
      - docs/diagnosis/report.md
      - docs/diagnosis/check.md
      - docs/diagnosis/compare.md
      - docs/diagnosis/fleet.md
      - docs/diagnosis/pictures.md
      - docs/diagnosis/snapshots.md
      - docs/reference/warnings.md
      - docs/reference/findings.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/placement.md
      - docs/reference/running.md
      - docs/reference/launchers.md
      - docs/reference/configuration.md
      - docs/reference/keys.md
      - docs/reference/plugins.md
      - docs/reference/sharing.md
      - docs/reference/tasks.md
      - docs/reference/task-files.md
      - docs/reference/gpu-numbering.md
      - docs/reference/nic-choice.md
      - docs/reference/discovery.md
      - docs/reference/formats.md
      - docs/reference/fabric.md
      - docs/reference/groups.md
      - docs/reference/tuning.md
  - Libraries:
      - docs/libraries/python.md
      - docs/libraries/c-api.md
      - docs/libraries/cpp-api.md
      - docs/libraries/mpi.md
      - docs/libraries/allocator.md
  - Contributing:
      - CONTRIBUTING.md
      - docs/project/architecture.md
      - docs/project/development.md
      - tests/lab/README.md
      - tests/stored/README.md
