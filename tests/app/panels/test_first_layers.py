import pytest

from talweg.data import Generated
from talweg.files import Project
from talweg.network import Graph
from talweg.network.kinds import KINDS, Dense, Input, Output
from talweg.training import Design


@pytest.mark.parametrize(
    ("data", "kinds"),
    [
        ("moons", ["scale", "dense"]),
        ("moons", ["layer_norm", "dense"]),
        ("sine", ["number_embedding", "dense"]),
        ("sine", ["scale"]),  # one weight in all
    ],
)
def test_every_panel_draws_whichever_layer_comes_first(launch, data, kinds):
    graph = Graph().add(Input())
    for op in (*(Dense() if kind == "dense" else KINDS[kind]() for kind in kinds), Output()):
        graph = graph.add(op).connect(graph.next_id - 1, graph.next_id)
    user = launch(Project(Design(graph=graph, source=Generated(name=data))))
    user.train(epochs=3)
    for title in user.window.workspace.tabs:
        user.window.workspace.show_panel(title)
        user.settle()
    surface = user.window.workspace.show_panel("Error surface")
    surface.restore_view({"kind": "weights"})
    user.settle()
    assert surface.surface.survey.kind == "weights" and not user.panel("Neurons").is_empty
