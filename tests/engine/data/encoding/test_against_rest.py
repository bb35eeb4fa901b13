import numpy as np
import pytest

from talweg.data import Bundled, DataSettings, load, prepare
from talweg.errors import DataError, SettingsError
from talweg.files import Project, open_project, save_project
from talweg.training import Run
from tests.support.designs import PENGUINS, assert_same_run, design_of, run_of, trained


def test_one_class_is_told_from_all_the_others(read):
    table = read("x,kind\n" + "".join(f"{i / 7},{['a', 'b', 'c', ''][i % 4]}\n" for i in range(40)))
    data = prepare(table, DataSettings(against_rest=(("kind", "B"),)), ("kind",))
    assert data.encoder.targets[0].classes == ("not b", "b")
    assert len(data.train) + len(data.validation) + len(data.test) == 30
    assert np.array_equal(data.train.targets["kind"], data.train.rows % 4 == 1)


def test_an_unknown_class_or_an_amount_is_refused():
    with pytest.raises(DataError, match=r'no class "Emperor".*"Gentoo"'):
        prepare(load(PENGUINS), DataSettings(against_rest=(("species", "Emperor"),)), ("species",))
    with pytest.raises(SettingsError, match="numeric target"):
        DataSettings().replace(against_rest=(("y", "1"),), tasks=(("y", "regress"),))


def test_the_choice_goes_when_its_class_does():
    design, iris = (
        design_of(source=PENGUINS).with_one_class("species", "Gentoo"),
        Bundled(name="iris"),
    )
    assert design.with_source(PENGUINS, load(PENGUINS)) == design
    assert not design.with_source(iris, load(iris)).data.against_rest
    assert not design.with_task("species", "regress").data.against_rest


def test_a_saved_run_resumes_exactly(tmp_path):
    design = design_of(source=PENGUINS, epochs=6).with_one_class("species", "Gentoo")
    run = run_of(design)
    next(run)
    save_project(Project(design).with_run(run.snapshot()), tmp_path / "gentoo.talweg")
    project = open_project(tmp_path / "gentoo.talweg")
    dataset = project.dataset(load(PENGUINS))
    assert_same_run(Run.resume(project.snapshot, dataset).finish(), trained(design))
    assert "probability_not Gentoo" in project.model().predict_table(dataset.table).columns()
