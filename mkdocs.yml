# The manual. Build it with `mkdocs build --strict`, or preview it with `mkdocs serve`.
site_name: hpcpkg
site_description: A from-source package manager for supercomputers
site_dir: dist/manual
# Links name files, so that the built pages also work without a web server.
use_directory_urls: false

theme:
  name: material
  # Clusters often have no network, and web fonts would be fetched from one.
  font: false
  features:
  - navigation.tabs
  - navigation.sections
  - navigation.footer
  - content.code.copy

markdown_extensions:
- tables
- toc:
    permalink: true
- pymdownx.highlight
- pymdownx.superfences

# Under --strict, each warning fails the build.
validation:
  omitted_files: warn
  not_found: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
- Home: index.md
- Tutorials:
  - tutorial/first-hour.md
  - tutorial/batch-job.md
  - tutorial/first-recipe.md
- How-to:
  - Researchers:
    - how-to/researchers/come-from-pip-or-conda.md
    - how-to/researchers/use-python-and-jupyter.md
    - how-to/researchers/build-your-own-code.md
    - how-to/researchers/upgrade-and-roll-back.md
    - how-to/researchers/build-for-gpus.md
    - how-to/researchers/use-in-a-job.md
    - how-to/researchers/explain-a-solve.md
    - how-to/researchers/fix-a-failed-build.md
    - how-to/researchers/use-spack-recipes.md
    - how-to/researchers/train-with-horovod.md
    - how-to/researchers/start-from-an-example.md
    - how-to/researchers/cpu-and-cuda-builds.md
    - how-to/researchers/develop-a-package.md
    - how-to/researchers/build-a-branch.md
    - how-to/researchers/build-a-container.md
    - how-to/researchers/install-offline.md
    - how-to/researchers/free-disk-space.md
  - Administrators:
    - how-to/administrators/switch-from-spack.md
    - how-to/administrators/use-site-software.md
    - how-to/administrators/describe-compute-nodes.md
    - how-to/administrators/build-through-slurm.md
    - how-to/administrators/build-a-compiler.md
    - how-to/administrators/share-a-store.md
    - how-to/administrators/publish-modules.md
    - how-to/administrators/publish-a-binary-cache.md
    - how-to/administrators/check-a-stack-in-ci.md
    - how-to/administrators/mirror-sources.md
    - how-to/administrators/work-beside-spack.md
    - how-to/administrators/repair-a-store.md
    - how-to/administrators/patch-a-library.md
  - Recipe authors:
    - how-to/recipe-authors/update-a-recipe.md
    - how-to/recipe-authors/package-python.md
    - how-to/recipe-authors/package-cuda.md
    - how-to/recipe-authors/make-relocatable.md
    - how-to/recipe-authors/add-a-source-kind.md
- Reference:
  - General:
    - reference/glossary.md
    - reference/installing.md
    - reference/commands.md
    - reference/output.md
    - reference/specs.md
    - reference/configuration.md
    - reference/spack-settings.md
    - reference/remotes.md
    - reference/troubleshooting.md
    - reference/doctor.md
    - reference/limits.md
    - reference/tested.md
  - Installing packages:
    - reference/solving.md
    - reference/sources.md
    - reference/git.md
    - reference/building.md
    - reference/testing.md
    - reference/build-environment.md
    - reference/store.md
    - reference/removal.md
    - reference/replacing.md
    - reference/formats.md
  - Using packages:
    - reference/loading.md
    - reference/modules.md
    - reference/module-contents.md
    - reference/environments.md
    - reference/pip.md
    - reference/own-code.md
    - reference/upgrades.md
    - reference/develop.md
    - reference/containers.md
    - reference/sbom.md
  - Sites and clusters:
    - reference/detection.md
    - reference/externals.md
    - reference/machines.md
    - reference/slurm.md
    - reference/shared-stores.md
    - reference/binary-caches.md
    - reference/mirrors.md
    - reference/credentials.md
  - Packages:
    - reference/packages.md
    - reference/mpi.md
    - reference/gpu.md
    - reference/python.md
    - reference/horovod.md
    - reference/lbann.md
  - Spack:
    - reference/spack-recipes.md
    - reference/spack-import.md
  - Recipes and plugins:
    - reference/recipes.md
    - reference/build-systems.md
    - reference/authoring.md
    - reference/api.md
    - reference/plugins.md
    - reference/recipe-formats.md
- Design:
  - design/architecture.md
  - design/solving.md
  - design/hashes.md
  - design/ownership.md
  - design/locks.md
  - design/views.md
  - design/builds.md
  - design/performance.md
  - design/random-draws.md
