import json

from talweg_app.cli import main


def test_it_lists_the_lessons_and_runs_one_by_name_or_number(capsys):
    assert main(["lesson"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 37
    assert main(["lesson", "4"]) == 0
    assert "(a + b)(b + 1)  6  2, 5" in capsys.readouterr().out
    assert main(["lesson", "Digits", "--json"]) == 0
    page = json.loads(capsys.readouterr().out)["pages"][0]
    assert page["data"] == "Digits 28 × 28"
    assert page["figures"][0]["weights"] == 7850


def test_an_unknown_lesson_is_refused_with_the_known_ones(capsys):
    assert main(["lesson", "magic"]) == 1
    assert "perceptron, xor" in capsys.readouterr().err
