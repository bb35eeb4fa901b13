"""The default network, with no setting touched, beside scikit-learn's MLP on the same splits.

python -m tests.benchmarks.defaults
"""

import warnings

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.neural_network import MLPClassifier, MLPRegressor

from talweg.analysis.evaluation.scorecard import scorecard
from talweg.data import Bundled, DataSettings, TableFile, load, prepare, table_from
from talweg.training import Design, Run
from talweg.training.defaults import plain_graph, plain_training
from tests.benchmarks.common import data_folder, print_table

_TABLES = {
    "Titanic": ("titanic_train.csv", "Survived"),
    "adult": ("adult.data", None),
    "breast cancer": ("breast-cancer-kaggle.csv", "diagnosis"),
    "concrete": ("Concrete_Data.xls", None),
    "auto MPG": ("auto-mpg.data", "1"),
}


def published():
    for name, (file, target) in _TABLES.items():
        table = load(TableFile(path=str(data_folder() / "tables" / file)))
        yield name, table, target or table.default_target, 0.25, 5 if name == "adult" else 20


def other_sizes():
    """The small ones are judged on many more rows than they learn from."""
    for rows, total, splits in ((100, 1000, 20), (100_000, 125_000, 2)):
        classes = make_classification(
            total, 20, n_informative=8, n_classes=3, class_sep=1.5, flip_y=0.03, random_state=0
        )
        for kind, (x, y) in (
            ("classes", classes),
            ("numbers", make_friedman1(total, random_state=0, noise=1)),
        ):
            yield (
                f"{rows:,} rows, {kind}",
                table_from({"X": x, "y": y}),
                "y",
                1 - rows / total,
                splits,
            )


def split(test, seed):
    """Talweg sets its validation rows aside from the rows that the MLP trains on."""
    return DataSettings(test=test, validation=0.15 / 0.85 * (1 - test), seed=seed)


def talweg_score(dataset, settings):
    design = Design(
        graph=plain_graph(dataset),
        source=Bundled(name="iris"),
        data=settings,
        training=plain_training(dataset),
    )
    scores = scorecard(Run(design, dataset).finish(), dataset).parts["test"].network
    return next(s.get("accuracy", s.get("r2")) for s in scores.values())


def mlp_score(dataset, seed):
    """On the same imputed, scaled and one-hot coded inputs, and the same scaled target."""
    code, parts = dataset.encoder.targets[0], (dataset.train, dataset.validation)
    x = np.concatenate([part.inputs[:, 1:] for part in parts]).astype(float)
    y = np.concatenate([part.targets[code.column] for part in parts])
    x_test, y_test = dataset.test.inputs[:, 1:].astype(float), dataset.test.targets[code.column]
    with warnings.catch_warnings(action="ignore"):
        model = (MLPClassifier if code.classes else MLPRegressor)(random_state=seed)
        return model.fit(x, y).score(x_test, y_test)


def compared(cases):
    leads = []
    for name, table, target, test, splits in cases:
        scores = []
        for seed in range(splits):
            settings = split(test, seed)
            dataset = prepare(table, settings, (target,))
            scores.append((talweg_score(dataset, settings), mlp_score(dataset, seed)))
        ours, theirs = np.mean(scores, 0)
        leads.append(ours - theirs)
        yield name, splits, f"{ours:.3f}", f"{theirs:.3f}", f"{leads[-1]:+.3f}"
    yield "mean", "", "", "", f"{np.mean(leads):+.3f}"


def main():
    for cases in (published(), other_sizes()):
        print_table(["Accuracy or R²", "Splits", "Talweg", "MLP", "Lead"], compared(cases))


if __name__ == "__main__":
    main()
