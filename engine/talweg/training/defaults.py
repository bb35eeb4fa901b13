"""The network that a table gets when nobody has drawn one."""

from talweg.data import Dataset
from talweg.network import Graph
from talweg.network.kinds import Dense, Dropout, Input, Kind, Output, Softmax
from talweg.network.layout import tidy
from talweg.network.templates import activation_named, chain


def default_graph(
    dataset: Dataset,
    targets: tuple[str, ...] = (),
    hidden: tuple[int, ...] | None = None,
    activation: str | None = None,
    ending: tuple[Kind, ...] | None = None,
    dropout: float = 0,
) -> Graph:
    """Its size depends only on the size of the data.

    Each target of classes gets an Output of its own, and all numeric targets share one.
    `ending` stands between each last Dense and its Output, in place of Softmax for classes.
    """
    if hidden is None:
        hidden = (256, 128) if dataset.encoder.width > 200 else (64, 32)
    theta = activation_named(activation or "relu")
    after = (theta, Dropout().replace(rate=dropout)) if dropout else (theta,)
    graph = chain([Input(), *(op for n in hidden for op in (Dense().replace(units=n), *after))])
    trunk = graph.nodes[-1].id
    codes = dataset.encoder.targets
    numbers = tuple(code.column for code in codes if not code.classes)
    for group in dict.fromkeys((code.column,) if code.classes else numbers for code in codes):
        source = trunk
        usual = () if group == numbers else (Softmax(),)
        for op in (
            Dense(),
            *(usual if ending is None else ending),
            Output(targets=group if targets else ()),
        ):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    return tidy(graph)
