from dataclasses import replace

from simulated import Basin

from harness.report.stats.methods import label_methods, label_tasks


def labels(*basins):
    records = [record for basin in basins for record in basin.records]
    return list(dict.fromkeys(label_methods(records).values()))


def test_only_settings_that_differ_within_a_plugin_are_named():
    basin = Basin()
    for optimizer, rate, hidden in (("adam", 0.1, [32]), ("adam", 0.2, [32]), ("sgd", 0.3, [8, 8])):
        basin.add(optimizer, seeds=2, settings={"optimizer.lr": rate, "model.hidden": hidden})
    basin.add("", seeds=[None], model="svr", settings={"model.kernel": "rbf"})
    assert labels(basin) == [
        "mlp[32] + adam (lr=0.1)",
        "mlp[32] + adam (lr=0.2)",
        "mlp[8,8] + sgd",
        "svr",
    ]


def test_a_tuned_method_is_one_across_tasks_and_apart_from_the_untuned():
    basins = [Basin("a"), Basin("b", cut={"data.lead": 3})]
    for rate, basin in enumerate(basins):
        tuning = {"trials": 5, "chosen": ["optimizer.lr"]}
        basin.add("adam", seeds=2, settings={"optimizer.lr": rate}, tuning=tuning)
        basin.add("adam", seeds=2, settings={"optimizer.lr": 0.5})
    assert labels(*basins) == ["mlp + adam (tuned)", "mlp + adam"]


def test_other_code_or_another_budget_makes_another_method():
    basin = Basin().add("hs", seeds=1).add("hs", seeds=1, code_digest="edited-later")
    assert labels(basin) == ["mlp + hs (code=code)", "mlp + hs (code=edited)"]
    basin = Basin().add("hs", seeds=1).add("hs", seeds=1, settings={"budget.evaluations": 5})
    assert labels(basin) == ["mlp + hs (evaluations=1000)", "mlp + hs (evaluations=5)"]


def test_persistence_says_when_it_knows_more():
    basin = Basin(cut={"data.autoregressive": False}).add_baselines()
    assert labels(basin) == ["persistence (knows the target's past)", "linear"]


def test_tasks_are_told_apart():
    (first,) = Basin(synthetic=True).add("hs", seeds=1).records
    (second,) = Basin(cut={"data.lead": 2}).add("hs", seeds=1).records
    assert list(label_tasks([first, second]).values()) == [
        "river (lead=1, synthetic)",
        "river (lead=2)",
    ]
    namesake = replace(second, data_digest="another file")
    assert list(label_tasks([second, namesake]).values()) == ["river #1", "river #2"]
