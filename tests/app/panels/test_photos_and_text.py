"""Photos and text in the window, on tiny pretrained models."""

import numpy as np
import pytest

from talweg.pretrained import cache, frozen_pass, models
from tests.support.mirror import use_hub
from tests.support.pretrained import BAD, ENGLISH, GOOD, PHOTOS, photo_folder, reviews


def open_photos(user, tmp_path):
    user.window.files.open(photo_folder(tmp_path / "photos"))
    user.settle()


def cards(user):
    return [item.look.title for item in user.window.canvas.graph_scene.nodes.values()]


def show(user, title):
    panel = user.window.workspace.show_panel(title)
    user.settle()
    return panel


def test_the_window_asks_before_it_downloads_and_opening_asks_again(
    hub, user, tmp_path, monkeypatch
):
    open_photos(user, tmp_path)
    assert "(88 MB, Apache 2.0 license)?" in user.banner and not hub.requests
    assert "Pretrained" not in cards(user)
    user.accept_offer("Download")
    user.settle()
    assert sorted(cards(user)) == ["Dense", "Output", "Pretrained", "Softmax"]
    assert [group.title for group in user.panel("Table").gallery.gallery] == [
        "blue",
        "green",
        "red",
    ]
    user.train()
    assert "right 100.0% of the time" in user.banner
    user.save(tmp_path / "a.talweg")
    user.pick(user.window.toolbar.data.sets, "Clear the Cache of Features (1 MB)")
    user.settle()
    assert cache.cache_size() == 0
    use_hub(monkeypatch, tmp_path / "elsewhere", f"http://127.0.0.1:{hub.server_port}")
    frozen_pass.frozen_pass.cache_clear(), hub.requests.clear()
    user.open(tmp_path / "a.talweg")
    assert "is not on this computer" in user.banner and not hub.requests
    user.accept_offer("Download")
    user.settle()
    assert user.window.document.data.dataset and user.snapshot.finished


def test_a_pretrained_node_opens_and_its_blocks_can_be_unfrozen(hub, user, tmp_path):
    models.download(PHOTOS)
    open_photos(user, tmp_path)
    user.switch_to("Build")
    canvas, before = user.window.canvas, user.graph

    def double_click(title):
        scene = canvas.graph_scene
        (card,) = (i for i, item in scene.nodes.items() if item.look.title == title)
        user.double_click(user.on_canvas(scene.body_of(card).center()))

    double_click("Pretrained")
    assert {"Patches", "Positions", "Block", "Class token"} <= set(cards(user))
    double_click("Block")
    assert "Attention" in cards(user) and canvas.path.repeat.text() == "repeat 1 of 4"
    user.press("Ctrl+A", "Del")
    user.double_click(user.chip("dense"))
    assert "cannot be edited" in user.banner and user.graph == before
    user.press("Esc", "Esc")
    assert "Softmax" in cards(user)
    user.fill(user.node_field("Pretrained", "unfrozen"), 1)
    user.settle()
    assert user.window.document.design.training.members == 1
    assert user.train(2).plan.trainable > 2000
    for title in ("Health", "Neurons", "Trace", "Map", "Example", "Scores", "Predict"):
        assert not show(user, title).is_empty, title


def test_one_photo_is_explained_and_the_map_shows_it(hub, user, tmp_path):
    models.download(PHOTOS)
    open_photos(user, tmp_path)
    user.train()
    scores = show(user, "Scores")
    user.choose(scores.view, "Doubtful labels")
    user.settle()
    assert scores.caption.text().startswith("0 rows to check")
    user.choose(scores.view, "Worst rows")
    user.click_on(
        scores.mistakes.viewport(), scores.mistakes.visualItemRect(scores.mistakes.item(0)).center()
    )
    user.settle()
    predict = user.panel("Predict")
    assert predict.evidence.regions.isVisible() and len(predict.evidence.regions.images) == 2
    assert predict.answer.text() in (
        f"class: {predict.evidence.neighbors.titles[0]}",
        "Unfamiliar: unlike any photo in training",
    )
    example = show(user, "Example")
    assert example.heads.isVisible() and example.heads.titles == ["The photo", "Head 1", "Head 2"]
    last = example.heads.images[1]
    user.choose(example.block, "Block 1")
    user.settle()
    assert example.heads.images[1] != last
    panel = show(user, "Map")
    places = panel.shown.places
    loneliest = np.sort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1].argmax()
    user.hover(user.on_plot(panel.plot, *places[loneliest]))
    user.settle()
    assert panel.words.text().startswith(f"Row {panel.shown.part.rows[loneliest] + 1}\nclass: ")
    assert panel.picture.isVisible() and panel.picture.image.height() == 72


@pytest.mark.parametrize("has_weights", [True, False])
def test_the_words_of_a_text_are_marked(hub, user, tmp_path, has_weights):
    reviews(100)[["review", "mood"]].to_csv(tmp_path / "a.csv", index=False)
    if has_weights:
        models.download(ENGLISH)
    user.open(tmp_path / "a.csv")
    user.train()
    assert ("Pretrained" in cards(user)) == has_weights and "Download" not in user.banner
    assert show(user, "Drivers").words.bars[0].name in GOOD + BAD
    predict = show(user, "Predict")
    user.fill(predict.typed.fields["review"], "it was <b>superb</b>")
    user.settle()
    assert predict.answer.text() == "mood: good"
    assert predict.evidence.words.toPlainText() == "it was <b>superb</b>"
    cursor = predict.evidence.words.document().find("superb")
    assert cursor.charFormat().background().color().alphaF() > 0.4
    example, panel = show(user, "Example"), show(user, "Map")
    assert not has_weights or example.steps.flow.steps[0] == "[CLS]"
    user.choose(panel.way, "Keep neighbors (t-SNE)")
    user.settle()
    places, marks = panel.shown.places, panel.shown.marks
    nearest = np.linalg.norm(places - places[:, None], axis=2).argsort(1)[:, 1]
    assert panel.shown.axes[0] == "t-SNE 1" and np.mean(marks[nearest] == marks) > 0.7
    user.hover(user.on_plot(panel.plot, *places[0]))
    user.settle()
    assert "review: " in panel.words.text() and not panel.picture.isVisible()
