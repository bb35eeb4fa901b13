#!/usr/bin/env bash
# Does the main jobs with a built `talweg`, in an empty folder: try_app.sh COMMAND...
set -euxo pipefail
cd "$(mktemp -d)"
"$@" train penguins --out a.talweg
"$@" search penguins --out b.talweg --trials 3 --jobs 2
"$@" predict a.talweg penguins --keep all --out a.xlsx
"$@" evaluate b.talweg a.xlsx
"$@" report a.talweg --out a.html
"$@" lesson xor
"$@" --check-window
for format in onnx numpy torch; do
  "$@" export a.talweg --to "$format" --out "a.$format"
done
