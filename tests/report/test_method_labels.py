from dataclasses import replace

from simulated import Basin

from harness.report.stats.methods import label_methods, label_runs, label_tasks, name_methods
from harness.report.stats.tasks import series_numbers


def records_of(*basins):
    return [record for basin in basins for record in basin.records]


def labels(*basins):
    return list(dict.fromkeys(label_methods(records_of(*basins)).values()))


def tasks(*basins):
    return list(label_tasks(records_of(*basins)).values())


def test_only_settings_that_differ_within_a_plugin_are_named():
    basin = Basin(n_test=5)
    for optimizer, rate, hidden in (("adam", 0.1, [32]), ("adam", 0.2, [32]), ("sgd", 0.3, [8, 4])):
        basin.add(optimizer, seeds=2, settings={"optimizer.lr": rate, "model.hidden": hidden})
    basin.add("", seeds=[None], model="svr", settings={"model.kernel": "rbf"})
    assert labels(basin) == [
        "mlp 2-32-1 + adam (lr=0.1)",
        "mlp 2-32-1 + adam (lr=0.2)",
        "mlp 2-8-4-1 + sgd",
        "svr",
    ]


def test_what_all_methods_share_is_left_out():
    assert labels(Basin(n_test=5).add("hs").add("adam").add_baselines()) == [
        *("hs", "adam", "persistence", "linear")
    ]
    assert labels(Basin(n_test=5).add("hs").add("hs", model="gru")) == ["mlp", "gru"]
    assert labels(Basin(n_test=5).add("hs")) == ["mlp + hs"]


def test_networks_have_the_papers_names():
    basin = Basin(n_test=5, inputs=list("abcd"), cut={"data.lags": 2})
    basin.add("hs", seeds=1, settings={"model.hidden": [32]}, n_weights=11 * 32 + 33)
    basin.add("hs", seeds=1, settings={"model.hidden": [10] * 5})
    assert labels(basin) == ["10-32-1", "5×10"]
    assert name_methods(basin.records)[basin.records[0].run].full == "mlp 10-32-1 + hs"


def test_a_recurrent_network_counts_the_inputs_of_one_step():
    basin = Basin(n_test=5, inputs=list("abcd"), cut={"data.lags": 30})
    for width in (4, 8):
        basin.add("hs", 1, 1, model="gru", settings={"model.hidden": [width]}, n_weights=width**3)
    assert labels(basin) == ["5-4-1", "5-8-1"]


def test_a_network_is_one_method_on_series_with_different_inputs():
    basins = [Basin("a", 5), Basin("b", 5, inputs=["P", "T"])]
    for basin in basins:
        for hidden in ([8], [16]):
            basin.add("hs", seeds=1, settings={"model.hidden": hidden})
    assert labels(*basins) == ["1×8", "1×16"]


def test_a_tuned_method_is_one_across_tasks_and_apart_from_the_untuned():
    basins = [Basin("a", 5), Basin("b", 5, cut={"data.lead": 3})]
    for rate, basin in enumerate(basins):
        tuning = {"trials": 5, "chosen": ["optimizer.lr"]}
        basin.add("adam", seeds=2, settings={"optimizer.lr": rate}, tuning=tuning)
        basin.add("adam", seeds=2, settings={"optimizer.lr": 0.5})
    assert labels(*basins) == ["adam (tuned)", "adam"]


def test_a_method_is_tuned_only_if_its_own_settings_were_searched():
    tuning = {"trials": 5, "chosen": ["model.size"]}
    basin = Basin(n_test=5).add("hs", seeds=1, tuning=tuning)
    basin.add("", seeds=[None], model="svr", tuning=tuning)
    assert labels(basin) == ["mlp", "svr (tuned)"]
    assert labels(basin.add("hs", seeds=1))[0] == "mlp + hs (model searched)"


def test_another_budget_or_loss_makes_another_method():
    basin = Basin(n_test=5).add("hs", seeds=1)
    basin.add("hs", seeds=1, settings={"budget.evaluations": 5})
    assert labels(basin) == ["hs (evaluations=1000)", "hs (evaluations=5)"]
    basin = Basin(n_test=5).add("hs", seeds=1).add("hs", seeds=1, loss="kge")
    assert labels(basin) == ["mlp (loss=mse)", "mlp (loss=kge)"]


def test_lags_belong_to_the_method_but_not_to_persistence():
    basin = Basin(n_test=9).add("adam", seeds=1).add_baselines()
    basin.part(slice(2, None), {"data.lags": 30}).add("adam", 1, 1, model="lstm").add_baselines()
    assert labels(basin) == [
        *("mlp (lags=1)", "persistence", "linear (lags=1)", "lstm (lags=30)", "linear (lags=30)")
    ]
    assert tasks(basin) == ["river", "river"]


def test_persistence_says_when_it_knows_more():
    basin = Basin(n_test=5, cut={"data.autoregressive": False}).add_baselines()
    assert labels(basin) == ["persistence (knows the target's past)", "linear"]


def test_tasks_are_named_by_what_differs():
    def basin(**options):
        return Basin(n_test=5, **options).add("hs", seeds=1)

    assert tasks(basin(synthetic=True), basin(cut={"data.lead": 2})) == [
        *("river, lead 1 (synthetic)", "river, lead 2")
    ]
    assert tasks(basin(), basin(series="other")) == ["river #1", "river #2"]
    assert tasks(basin(), basin(target="H", series="other")) == ["river, Q", "river, H"]
    assert tasks(*(basin(cut={"data.known": known}) for known in ([], ["P"]))) == [
        *("river", "river, known=[P]")
    ]
    files = [basin(cut={"data.path": [f"/{side}/river.csv"]}, series=side) for side in "NS"]
    assert tasks(*files) == ["river, folder=N", "river, folder=S"]


def test_every_run_has_a_name_of_its_own():
    basins = [Basin(n_test=6, cut={"data.lead": lead}) for lead in (1, 3)]
    for part in (part for basin in basins for part in basin.folds(2)):
        part.add("hs", seeds=2).add("adam", seeds=2).add_baselines()
    names = list(label_runs(records_of(*basins)).values())
    assert len(set(names)) == 24
    assert {"adam, lead 3, fold 2, seed 1", "linear, lead 1, fold 1"} <= set(names)


def test_cuts_of_a_record_are_one_series():
    (run,) = Basin(n_test=5).add("hs", seeds=1).records

    def cut(name, digest, sketch):
        return replace(run, data=name, facts=replace(run.facts, series=digest, sketch=sketch))

    early, late, other = [*range(0, 10)], [*range(2, 12)], [*range(20, 30)]
    runs = [cut("a", "1", early), cut("a", "2", other), cut("copy", "3", late)]
    assert series_numbers(runs) == [0, 1, 0]
    format_1 = [cut("a", "1", []), cut("b", "2", []), cut("a", "3", [])]
    assert series_numbers(format_1) == [0, 1, 0]
