#!/bin/sh
# Lints, type-checks and tests the reporter. The callbacks' tests are skipped until this has been run with --install,
# which only makes an environment with PyTorch, JAX and TensorFlow for the CPU. The tests of fixes use it too.
set -eu
cd "$(dirname "$0")"
tools=../.tools/torch
if [ "${1:-}" = --install ]; then
  [ -d "$tools" ] || micromamba create -y -q -p "$tools" -c conda-forge python=3.11 'pytorch=2.13=cpu_generic*' pip
  exec "$tools/bin/python" -m pip install -q -r requirements-test.txt
fi
if [ ! -d "$tools" ]; then
  tools=../.tools/python
  [ -d "$tools" ] || python3 -m venv "$tools"
  "$tools/bin/python" -m pip install -q -c requirements-test.txt ruff mypy pytest
fi
"$tools/bin/python" -m ruff format --no-cache --config pyproject.toml --check . ../test
"$tools/bin/python" -m ruff check --no-cache --config pyproject.toml . ../test
"$tools/bin/python" -m mypy --cache-dir /dev/null
"$tools/bin/python" -m pytest -q -rs
