import pytest
from PySide6.QtWidgets import QApplication

from talweg.data import Published
from talweg.files import Project, save_project
from tests.support.designs import design_of
from tests.support.mirror import cached, serving


@pytest.fixture
def mirror(monkeypatch, real_data):
    with serving(monkeypatch, real_data) as mirror:
        yield mirror


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "usps.talweg"
    save_project(Project(design_of(source=Published(name="usps-features"))), path)
    return path


def test_choosing_usps_downloads_it_and_one_digit_can_face_the_rest(user, mirror):
    user.use_data("USPS features (download 2 MB)")
    assert cached() == ["zip.test.gz", "zip.train.gz"]
    assert len(user.document.data.dataset.test) == 2007
    settings = user.window.inspector.data.settings.editors
    assert settings["test"].isHidden() and settings["pixels"].isHidden()
    user.click(settings["own_test"])
    user.fill(settings["learning_rows"], 500)
    user.settle()
    assert len(user.document.data.dataset.test) == 8798

    user.click(user.node("Output"))
    user.choose(user.window.inspector.node.targets.one_class, "1 from the rest")
    user.settle()
    assert user.train(epochs=3).encoder.targets[0].classes == ("not 1", "1")


def test_a_download_can_be_canceled_and_changes_nothing(user, mirror):
    before = user.document.design
    mirror.flowing.clear()
    user.pick(user.window.toolbar.data_menu, "MNIST")
    user.wait(lambda: user.window.banner.progress.value() > 30)
    QApplication.processEvents()
    user.accept_offer("Cancel")
    user.settle()
    assert user.document.design == before and not cached()


def test_offline_the_banner_says_which_files_go_where(user, tmp_path):
    user.use_data("USPS")
    assert "zip.train.gz and zip.test.gz" in user.banner and str(tmp_path) in user.banner


def test_opening_a_network_only_offers_the_download(user, mirror, saved):
    user.open(saved)
    assert "USPS is not on this computer" in user.banner and not mirror.asked
    user.accept_offer("Download")
    user.settle()
    assert user.document.data.dataset and not user.document.modified


def test_a_folder_serves_instead_of_a_download(user, mirror, saved, real_data):
    user.open(saved)
    user.accept_offer("Use a folder")
    user.name_file(real_data / "usps")
    assert user.document.data.dataset and len(cached()) == 2 and not mirror.asked
