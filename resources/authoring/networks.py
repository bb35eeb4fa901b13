"""Writes the examples and the lessons: python -m authoring.networks"""

from dataclasses import replace
from pathlib import Path

from authoring import (
    capacity,
    depth,
    descent,
    forecasting,
    generalization,
    homework,
    neurons,
    optimizers,
    seeing,
    sequences,
    transfer,
)
from authoring.parts import TABLES, network, node
from talweg.api.layers import Layer, graph_of
from talweg.data import DataSettings, Published
from talweg.files import Project, save_project
from talweg.lessons.schema import Lesson
from talweg.network.kinds import KINDS, Convolution, Dense, Dropout, Input, Output, Softmax
from talweg.network.kinds.pictures import RandomShift
from talweg.network.templates import chain
from talweg.training import Design, TrainingSettings
from talweg.training.recipes.picture_recipe import picture_training

FOLDER = Path(__file__).resolve().parent.parent / "talweg_resources"
# Their places are their numbers on the command line. The course has an order of its own.
LESSONS = (
    *(neurons.perceptron, neurons.xor, neurons.smooth, neurons.backpropagation),
    *(descent.learning_rate, descent.batches, descent.plateaus, descent.minima, descent.race),
    *(capacity.hidden_units, capacity.overfitting, capacity.many_classes, capacity.digits),
    *(capacity.ensembles, seeing.convolution, seeing.shifted_digits, seeing.autoencoder),
    *(sequences.memory, sequences.gates, sequences.attention, sequences.tiny_gpt),
    *(transfer.transfer_learning, forecasting.forecast),
    *(optimizers.momentum, optimizers.schedules, generalization.dropout, generalization.l1_and_l2),
    *(depth.normalization, depth.residual, sequences.embeddings, generalization.test_set),
    *(homework.homework_neurons, homework.homework_training, homework.homework_depth),
    *(homework.homework_generalization, homework.homework_pictures, homework.homework_sequences),
)


def mnist() -> Design:
    relu, dropout = KINDS["relu"].model_validate({}), Dropout(rate=0.2)
    hidden = Dense(units=512), relu, dropout, Dense(units=256), relu
    return Design(
        graph=chain([Input(), dropout, *hidden, Dense(), Softmax(), Output()]),
        source=Published(name="mnist"),
        data=DataSettings(validation=0.05, pixels="unit"),
        training=TrainingSettings(
            learning_rate=0.002, batch_size=256, epochs=20, schedule="cosine", early_stopping=False
        ),
    )


def mnist_convolution() -> Design:
    after = [node(kind) for kind in ("max_pool", "batch_norm", "relu")]
    blocks = [op for n in (24, 48) for op in (Convolution(units=n, kernel=5, padding=0), *after)]
    return Design(
        graph=network(RandomShift(shift=2), *blocks, 192, *after[1:], 10, "softmax"),
        source=Published(name="mnist"),
        data=DataSettings(validation=0.05),
        training=picture_training(57_000).replace(epochs=12, early_stopping=False),
    )


def tiny_gpt() -> Design:
    how = TrainingSettings(learning_rate=0.006, decoupled_decay=0.1, clip_norm=1, batch_size=16)
    return Design(
        graph=sequences.transformer(64, 3, 4),
        source=Published(name="shakespeare"),
        data=DataSettings(validation=0.02, test=0.1),
        training=how.replace(epochs=4, schedule="one_cycle", early_stopping=False),
    )


def name_maker() -> Design:
    how = TrainingSettings(learning_rate=0.006, decoupled_decay=0.1, clip_norm=1, batch_size=128)
    body = Layer("input").then("token_embedding", size=32).then("gru", units=192)
    return Design(
        graph=graph_of(body.then("dropout", rate=0.1).then("dense").then("softmax").then("output")),
        source=Published(name="baby-names"),
        data=DataSettings(validation=0.02),
        training=how.replace(epochs=14, schedule="one_cycle", members=4, folds=False, patience=14),
    )


def projects() -> dict[Path, Project]:
    examples = {"mnist": mnist, "mnist-cnn": mnist_convolution}
    examples |= {"name-maker": name_maker, "tiny-gpt": tiny_gpt}
    found = {
        FOLDER / "examples" / f"{name}.talweg": Project(make()) for name, make in examples.items()
    }
    for number, write in enumerate(LESSONS, 1):
        name = f"{number:02}-{write.__name__.replace('_', '-')}.talweg"
        found[FOLDER / "lessons" / name] = _holding(write())
    return found


def _holding(lesson: Lesson) -> Project:
    project = Project(lesson.designs[0], lesson=lesson)
    names = project.table_paths()
    project = project.with_paths({sha: str(FOLDER / "lessons" / names[sha]) for sha in names})
    return replace(project, embedded={sha: TABLES[sha] for sha in names})


if __name__ == "__main__":
    for path, project in projects().items():
        path.parent.mkdir(exist_ok=True)
        save_project(project, path)
