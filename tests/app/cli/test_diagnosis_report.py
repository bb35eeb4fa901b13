import json


def test_train_prints_the_diagnosis_and_gives_it_as_json(talweg):
    line = "train moons --hidden 8 --learning-rate 0.000001 --epochs 60"
    (finding,) = json.loads(talweg(f"{line} --out a.talweg --json").out)["diagnosis"]
    assert (list(finding), finding["cause"]) == (["cause", "message"], "rate_too_small")
    assert f"{finding['message']} Fix: Restart at rate" in talweg(f"{line} --out b.talweg").out
