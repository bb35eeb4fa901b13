"""Writes the example files: python resources/make_examples.py"""

from pathlib import Path

from talweg.data import DataSettings, Published
from talweg.files import Project, save_project
from talweg.network.kinds import KINDS, Dense, Dropout, Input, Output, Softmax
from talweg.network.templates import chain
from talweg.training import Design, TrainingSettings

FOLDER = Path(__file__).parent / "talweg_resources" / "examples"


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


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    save_project(Project(mnist()), FOLDER / "mnist.talweg")
