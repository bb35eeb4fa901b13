"""What the two Python exports share. A user's text enters only as a literal, through `repr`."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import starmap
from typing import Literal

import numpy as np

from talweg.data import Encoder, Encoding
from talweg.data.encoding.base import Batch
from talweg.data.parsing.numbers import marker_numbers
from talweg.data.parsing.text import folded
from talweg.files.exports.common import (
    Exported,
    ExportedTarget,
    holder_of,
    inner_nodes,
    targets_of,
    usual_markers,
    value_names,
)
from talweg.files.outputs import sealed
from talweg.formulas.terms import Constant, Term
from talweg.network import Node
from talweg.network.backbone import Backbone
from talweg.pretrained import PretrainedEncoding
from talweg.pretrained.frozen_pass import BLOCK_INPUT, block_plan
from talweg.training import Model
from talweg.values import Array

Library = Literal["numpy", "torch"]
_WIDTH = 100
_SOURCES = (  # each needs only those before it, apart from the bodies of functions
    *(
        f"data/parsing/{name}"
        for name in ("text", "missing", "numbers", "dates", "labels", "ngrams")
    ),
    "data/readers/images/picture_files",
    "pretrained/transformer",
    *("series/theta", "series/windows"),
    "formulas/helpers",
    *(
        f"files/exports/standalone/{name}"
        for name in ("cells", "inputs", "media", "series", "targets", "weights")
    ),
)


def script(
    model: Model, library: Library, network: str, public: Sequence[str], names: Mapping[int, str]
) -> Exported:
    """The file: its `public` functions, the `network`'s code, the helpers, columns and weights.

    Each layer's weights are written under its entry in `names`.
    """
    encoder, top = model.encoder, _source(f"files/exports/standalone/with_{library}")
    pretrained = [code for code in encoder.inputs if isinstance(code, PretrainedEncoding)]
    backbones = {code.backbone: f"block_{n}" for n, code in enumerate(pretrained, 1)}
    network = "\n\n\n".join([network.strip(), *starmap(_block_function, backbones.items())])
    inputs = [_input(code, encoder, backbones) for code in encoder.inputs]
    targets = [_target(model, target) for target in targets_of(model)]
    columns = "\n\n".join([_listing("INPUTS", inputs), _listing("TARGETS", targets)])
    own = dict(_blocks(top))
    blocks = own | dict(block for name in _SOURCES for block in _blocks(_source(name)))
    needed = _needed(blocks, [*public, "layer", *_names_in(network), *_names_in(columns)])
    imports = {block for block in needed if block.startswith(("import ", "from "))}
    sections = [
        f'"""{_docstring(top, encoder, pretrained)}"""\n\n'
        + "\n".join(sorted(imports, key=lambda x: ("torch" in x, "numpy" in x, x[0] == "f", x))),
        *(block for block in needed if block in own.values() and block not in imports),
        network.strip(),
        *(block for block in needed if block not in own.values() and block not in imports),
        f"{columns}\n\n{_missing(encoder)}",
        _weights(model, names),
    ]
    return Exported(sealed(("\n\n\n".join(sections) + "\n").encode()))


def spelled(term: Term, library: Library, names: Mapping[str, str]) -> str:
    """A term in Python. `names` replaces some of its values' names."""

    def bracketed(part: Term | Constant) -> str:
        if not isinstance(part, Term):
            return f"({_constant(part)})"
        if isinstance(part.head, str):
            return names.get(part.head, part.head)
        operands = [bracketed(operand) for operand in part.operands]
        return f"({getattr(part.head, library).format(*operands, all=', '.join(operands))})"

    return ast.unparse(ast.parse(bracketed(term)))  # drops the brackets that are not needed


def assignment(name: str, value: str, node: Node) -> str:
    """A line of code for a node, with the user's name for it as a comment."""
    return f"{name} = {value}" + (f"  # {node.name!r}" if node.name else "")


def indented(lines: Iterable[str], levels: int) -> str:
    """The lines as one text, four spaces in for each level."""
    return "\n".join("    " * levels + line for line in lines)


def _constant(value: Constant) -> str:
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value)
    return repr(value.item() if value.size == 1 else value.tolist()).replace("inf", "np.inf")


def _source(name: str) -> str:
    return files("talweg").joinpath(f"{name}.py").read_text("utf-8")


def _needed(blocks: Mapping[str, str], wanted: list[str]) -> list[str]:
    """The blocks of code that define the wanted names, and all that those use in turn."""
    kept = set()
    while wanted:
        if (name := wanted.pop()) in blocks and name not in kept:
            kept.add(name)
            wanted += _names_in(blocks[name])
    return list(dict.fromkeys(block for name, block in blocks.items() if name in kept))


def _blocks(source: str) -> Iterator[tuple[str, str]]:
    """Each name at a module's top level, with its code and the comment above that."""
    lines = source.splitlines()
    for node in ast.parse(source).body:
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        block = re.sub(r"  # (type|noqa): .*", "", "\n".join(lines[start : node.end_lineno]))
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, block
        elif isinstance(node, ast.Assign):
            yield from ((name, block) for name in _names_in(ast.unparse(node.targets[0])))
        elif isinstance(node, ast.Import):
            yield node.names[0].asname or node.names[0].name, block
        elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith("talweg"):
            yield from ((a.name, f"from {node.module} import {a.name}") for a in node.names)


def _names_in(code: str) -> list[str]:
    return [node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]


def _docstring(source: str, encoder: Encoder, pretrained: Sequence[PretrainedEncoding]) -> str:
    text = ast.get_docstring(ast.parse(source), clean=False) or ""
    if encoder.horizon:
        text += "\nThis one forecasts. Each column holds a history for each series: see Series.\n"
    if not pretrained:
        return text
    reader = "Pillow" if pretrained[0].takes_photos else "tokenizers"
    needs = f"NumPy,\n{reader}, safetensors and huggingface_hub. It fetches the weights once."
    return text.replace("NumPy.", needs, 1)


def _block_function(backbone: Backbone, name: str) -> str:
    """A pretrained network's block as a function, which serves sequences of any length."""
    plan, own = block_plan(backbone, 1)
    names, lines = value_names(plan) | {BLOCK_INPUT: "x"}, [f"def {name}(x, mask, layers):"]
    for node, _, term in inner_nodes(plan, names):
        if node.id in own:
            parameters = plan.layers[node.id].parameters if node.id in plan.layers else ()
            arrays = {each.name: f"layers[{node.name!r}][{each.name!r}]" for each in parameters}
            lines.append(f"    {names[node.id]} = {spelled(term, 'numpy', arrays)}")
    return "\n".join([*lines, f"    return {names[own[-1]]}"])


def _input(code: Encoding, encoder: Encoder, blocks: Mapping[Backbone, str]) -> str:
    """A call of the class in `standalone/` that is named after the encoding's kind."""
    formula = spelled(Batch([code], encoder.missing_markers).term, "numpy", {})
    own = {"block": _Code(blocks[code.backbone])} if isinstance(code, PretrainedEncoding) else {}
    name = code.kind.title().replace("_", "")
    return _call(name, code.column, encode=_Code(f"lambda x: {formula}"), **own, **code.reader())


class _Code(str):
    """Python that is written as it is. It never holds a user's text."""

    def __repr__(self) -> str:
        return str(self)


def _target(model: Model, target: ExportedTarget) -> str:
    code, head = target.code, target.head
    output = [each.node for each in model.plan.heads].index(head.node)
    if head.rebuilds:
        return _call("Rebuilt", "", output=output)
    if code.horizon:
        return _call("Horizon", "", output=output)
    if head.is_sequence:
        return _call(
            "TokenAnswers", code.column, output=output, steps=model.plan.steps, tokens=code.tokens
        )
    if not code.classes:
        scaling = code.model_dump(include={"center", "scale", "floor", "ceiling"})
        return _call("Amount", code.column, output=output, unit=target.unit, **scaling)
    return _call(
        "Classes",
        code.column,
        output=output,
        labels=code.classes,
        units=head.width,
        low=head.low,
        against_rest=code.against_rest or None,
        priors=target.priors and tuple(target.priors),
        threshold=target.threshold and (target.threshold.label, target.threshold.chance),
    )


def _call(name: str, column: str, /, **settings: object) -> str:
    """A call as source code, on one line if it fits. A setting of None is left to its default."""
    given = {key: value for key, value in settings.items() if value is not None}
    line = f"{name}({', '.join([repr(column), *(f'{k}={v!r}' for k, v in given.items())])})"
    if len(line) <= _WIDTH - 5:
        return line
    parts = [repr(column), *(_literal(f"{key}=", value, 2) for key, value in given.items())]
    return f"{name}(\n" + "".join(f"        {part},\n" for part in parts) + "    )"


def _literal(start: str, value: object, levels: int) -> str:
    line = f"{start}{value!r}"
    if isinstance(value, _Code):
        return _filled(line.split(" "), levels + 1).lstrip()
    if not isinstance(value, tuple) or 4 * levels + len(line) < _WIDTH:
        return line
    items = _filled((f"{item!r}," for item in value), levels + 1)
    return f"{start}(\n{items}\n{'    ' * levels})"


def _filled(words: Iterable[str], levels: int) -> str:
    """Wraps words into indented lines. Unlike textwrap, it never breaks a word at its spaces."""
    lines, room = [""], _WIDTH - 4 * levels
    for word in words:
        if lines[-1] and len(lines[-1]) + len(word) > room:
            lines.append("")
        lines[-1] += f"{word} "
    return indented((line[:-1] for line in lines), levels)


def _listing(name: str, calls: list[str]) -> str:
    return f"{name} = [\n" + "".join(f"    {call},\n" for call in calls) + "]"


def _missing(encoder: Encoder) -> str:
    own = encoder.missing_markers
    return "\n".join(
        [
            "# What stands for a missing cell. A category spelled alike wins over USUAL_MARKERS.",
            _literal("MARKERS = ", tuple(dict.fromkeys(map(folded, ("", *(own or ()))))), 0),
            _literal("USUAL_MARKERS = ", tuple(sorted(usual_markers(encoder))), 0),
            _literal("MISSING_NUMBERS = ", tuple(marker_numbers(own)), 0),
        ]
    )


def _weights(model: Model, names: Mapping[int, str]) -> str:
    """The code for the weights. They are held as text, which loads much faster than literals."""
    lines = ["# For each member, each layer's arrays in turn. Their last axis runs over its units."]
    lines += ["MEMBERS = []"]
    for member in model.members:
        lines += ["MEMBERS.append({"]
        for node_id, layer in model.plan.layers.items():
            if holder_of(model.plan, node_id) != node_id:
                continue
            arrays = layer.named(member.vector)
            lines += [
                f'    "{names[node_id]}": layer(np.{model.weights.dtype.name}, """',
                *(
                    _row(row)
                    for each in arrays.values()
                    for row in each.reshape(-1, each.shape[-1])
                ),
                f'    """, {", ".join(f"{name}={x.shape}" for name, x in arrays.items())}),',
            ]
        lines += ["})"]
    return "\n".join(lines)


def _row(numbers: Array) -> str:
    return _filled(numbers.astype(str).tolist(), 2)  # the fewest digits that give the same number
