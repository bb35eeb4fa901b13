"""The networks that the books work through by hand, as projects."""

import hashlib

from talweg.data import DataSettings, TableFile
from talweg.data.linking import linked_table
from talweg.files import Project
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.network.layout.tidying import tidy
from talweg.network.templates import chain
from talweg.training import Design, TrainingSettings


def typed(*rows):
    return Dense(initial="typed", typed=rows, units=len(rows[0]), follow_data=False)


def project_of(graph, text):
    content = text.encode()
    source = TableFile(path="rows.csv", sha256=hashlib.sha256(content).hexdigest())
    data = DataSettings(
        validation=0, test=0, scale_inputs=False, scale_targets=False, tasks=(("y", "regress"),)
    )
    training = TrainingSettings(optimizer="gradient_descent", learning_rate=0.1)
    design = Design(graph=graph, source=source, data=data, training=training)
    return Project(design, embedded={source.sha256: content})


def dataset_in(project):
    return project.design.data_key.prepare(linked_table(project.design.source, project.embedded))


def one_row_by_hand():
    """Learning From Data, Example 7.1."""
    layers = typed((0.1, 0.2), (0.3, 0.4)), typed((0.2,), (1,), (-3,)), typed((1,), (2,))
    body = [op for layer in layers for op in (layer, KINDS["tanh"]())]
    return project_of(chain([Input(), *body, Output()]), "x,y\n2,1\n-1,0.5\n0.5,0\n")


def product_of_sums():
    """(a + b)(b + 1), at a = 2 and b = 1."""
    graph = chain([Input(), typed((0,), (1,), (1,)), KINDS["multiply"](), Output()])
    graph = graph.add(typed((1,), (0,), (1,))).connect(1, 5).connect(5, 3)
    return project_of(tidy(graph), "a,b,y\n2,1,4\n0,2,5\n3,-1,0.5\n")
