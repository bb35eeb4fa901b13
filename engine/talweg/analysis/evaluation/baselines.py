"""What a network has to beat."""

from talweg.data import Dataset
from talweg.network import Graph
from talweg.network.kinds import Dense, Input, Sigmoid, Softmax
from talweg.progress import Progress, no_progress
from talweg.training import Design, Run, Snapshot, TrainingSettings

_MOST_FOR_LBFGS = 5_000_000  # input values; past it, passes over all rows are too slow


def linear_design(design: Design, dataset: Dataset) -> Design:
    """One Dense layer before each Output, with the same loss, so that the errors compare."""
    graph = Graph().add(Input())
    for head in design.plan(dataset.encoder).heads:
        last, output, source = design.graph[head.source].op, design.graph[head.node].op, 1
        ending = [last] if head.classes and isinstance(last, Softmax | Sigmoid) else []
        if head.classes and not ending and not head.low:
            # Without it the targets would be ±1, where those of Step or ReLU are 0 and 1.
            ending, output = [Sigmoid()], output.replace(loss=head.loss.name)
        dense = Dense(units=head.width, follow_data=False, initial="zeros")
        for op in (dense, *ending, output):
            graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    # The slight decay keeps the weights finite where a line parts the classes.
    training = TrainingSettings(weight_decay=0.5, balance_classes=design.training.balance_classes)
    if dataset.train.inputs.size <= _MOST_FOR_LBFGS:
        training = training.replace(optimizer="lbfgs", epochs=200, early_stopping=False)
    else:
        training = training.replace(epochs=20, patience=3, schedule="cosine")
    return design.replace(graph=graph, training=training)


def linear_baseline(design: Design, dataset: Dataset, progress: Progress = no_progress) -> Snapshot:
    """The finished run of `linear_design`."""
    return Run(linear_design(design, dataset), dataset, progress=progress).finish()
