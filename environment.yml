# From the repository's root: micromamba create -f environment.yml
# conda-forge brings Python and torch. Every other dependency comes from pyproject.toml.
name: text2sql-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch>=2.11
  - pip
  - pip:
      - --editable .
