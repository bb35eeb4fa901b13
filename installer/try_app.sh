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
"$@" train co2 --horizon 12 --out c.talweg
"$@" forecast c.talweg --out c.xlsx
"$@" report c.talweg --out c.html
"$@" pretrained sentence-transformers/all-MiniLM-L6-v2 # training would go on if this failed
"$@" train topics --out d.talweg
"$@" export d.talweg --to numpy --out d.py
"$@" lesson homework-neurons --hand-out e.talweg
"$@" grade homework-neurons e.talweg --out e.csv
"$@" lesson attention
"$@" train names --epochs 1 --out f.talweg
"$@" generate f.talweg
"$@" --check-window
for format in onnx numpy torch; do
  "$@" export a.talweg --to "$format" --out "a.$format"
done
