import json
from datetime import date

import pytest
from hydra.core.config_store import ConfigStore
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from harness import InputError, Range
from harness.config.composer import CONF
from harness.config.overrides import parse
from harness.config.planner import Request


def plan(*arguments):
    return Request(arguments).plan()


def rows(planned, *keys):
    found = []
    for method, _ in planned.methods:
        values = method.task_settings() | method.method_settings(planned.registry)
        labels = [choice.label for choice in method.choices if choice.kind != "loss"]
        found.append((*labels, *(values.get(key) for key in keys)))
    return found


def test_a_setting_reaches_only_the_plugins_that_have_it():
    planned = plan("model=mlp,svr", "optimizer=hs,adam", "optimizer.lr=0.1,0.2", "seeds=3")
    assert rows(planned, "optimizer.lr") == [
        ("mlp", "hs", None), ("mlp", "adam", 0.1), ("mlp", "adam", 0.2), ("svr", None)
    ]  # fmt: skip
    assert [seeds for _, seeds in planned.methods] == [[0, 1, 2]] * 3 + [[None]]


def test_hydras_grammar():
    planned = plan(
        "optimizer=glob(hs*,exclude=*adam)", "-m", "model.hidden=[8],[4,2]", "seed=range(3,6)"
    )
    assert rows(planned, "model.hidden") == [
        ("mlp", name, hidden) for name in ("hs", "hs_paper") for hidden in ([8], [4, 2])
    ]
    assert planned.methods[0][1] == [3, 4, 5]
    assert rows(
        plan("budget.evaluations=1e5", "++data.lags=choice(3)"), "budget.evaluations", "data.lags"
    ) == [("mlp", "hs", 100_000, 3)]


def test_a_file_starts_from_neutral_settings_but_keeps_the_experiments():
    assert rows(plan(), "data.area", "data.source") == [("mlp", "hs", 2976, "fulda")]
    assert rows(plan("data.path=a.csv"), "data.area", "data.source") == [("mlp", "hs", None, None)]
    own = rows(plan("experiment=timing", "data.path=a.csv"), "data.lead", "data.end", "split.test")
    assert {row[2:] for row in own} == {(0, None, 0.2)}


@pytest.mark.parametrize("experiment", [file.stem for file in CONF.glob("experiment/*.yaml")])
def test_every_experiment_composes(experiment):
    counts = {"karst": 12, "mlphs": 8, "mlphs_fair": 8, "timing": 72, "architectures": 20}
    counts |= {"benchmark": 48 * 6, "camels_fr": 19 * 7 * 6, "rainfall_runoff": 24}
    planned = plan(f"experiment={experiment}")
    assert (len(planned.methods), planned.sweep.study) == (counts[experiment], experiment)


def test_the_command_line_narrows_an_experiment_and_wins_over_it():
    keys = "optimizer.batch_size", "optimizer.lr", "model.hidden"
    planned = plan("experiment=karst", "model=lstm,mlp", "model.hidden=[8]", "optimizer.lr=1")
    assert rows(planned, *keys) == [("lstm", "adam", 1, 1.0, [8]), ("mlp", "adam", 16, 1.0, [8])]
    assert len(plan("experiment=karst", "model=svr").methods) == 4


def test_the_users_own_yaml_files(tmp_path):
    files = {
        "data/basin.yaml": "path: basin.csv\nlead: 3",
        "optimizer/big_hs.yaml": "defaults: [hs]\nhms: 40",
        "experiment/mine.yaml": "# @package _global_\nstudy: lead${data.lead}\n"
        "hydra: {sweeper: {params: {optimizer: 'big_hs,hs'}}}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    planned = plan("--config-dir", str(tmp_path), "data=basin", "experiment=mine")
    default = planned.registry.get("optimizer", "hs").preset.hms
    assert rows(planned, "optimizer.hms") == [("mlp", "big_hs", 40), ("mlp", "hs", default)]
    assert (planned.sweep.study, planned.methods[0][0].data_label) == ("lead3", "basin")
    assert plan(f"data={tmp_path / 'data/basin.yaml'}").methods[0][0].data.lead == 3


def test_a_hybrids_stages_take_settings():
    planned = plan("optimizer=hs_adam", "optimizer.first=de,dds", "optimizer.first.r=0.1")
    assert rows(planned, "optimizer.first", "optimizer.first.r") == [
        ("mlp", "hs_adam", "de", None), ("mlp", "hs_adam", "dds", 0.1)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("data.target=Q (m3/s)", ["Q (m3/s)"]),
        ("data.target=Q (m3/s, daily),강수량(mm)", ["Q (m3/s, daily)", "강수량(mm)"]),
        ("data.target=2020_01", ["2020_01"]),
        ("data.target==1+1", ["=1+1"]),
        ("data.target='a,b'", ["a,b"]),
        ("data.target=a\\,b,c\\ d", ["a,b", "c d"]),
        ("data.inputs=[a\\,b,c]", [["a,b", "c"]]),
        ("data.path=~/강우 2020.csv", ["~/강우 2020.csv"]),
        ("data.path=C:\\data\\l'Ire.csv", ["C:\\data\\l'Ire.csv"]),
        ("data.inputs=[Wasserstand [cm], rain],[]", [["Wasserstand [cm]", "rain"], []]),
        ("data.date_format=%b %d, %Y", ["%b %d, %Y"]),
        ("data.fill={강수량(mm):zero}", [{"강수량(mm)": "zero"}]),
        ('data.where={Fluß:"Isar, a:b",Nr:7}', [{"Fluß": "Isar, a:b", "Nr": "7"}]),
        ("data.where={site_no:01646500,cd:00060}", [{"site_no": "01646500", "cd": "00060"}]),
        ("data.where={km:1.10},{km:1_0}", [{"km": "1.10"}, {"km": "1_0"}]),
        ("split.test=2020-01-01 12:00", ["2020-01-01 12:00"]),
    ],
)
def test_names_and_paths_need_only_the_shells_quotes(argument, values):
    assert parse(argument).values == values


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("aZ09 _-/.%=~:é강", min_size=1).filter(lambda s: s == s.strip()), min_size=1)
)
def test_any_names_come_back_as_typed(names):
    assert parse("data.target=" + ",".join(names)).values == names
    assert parse(f"data.inputs=[{','.join(names)}]").values == [names]


def test_a_glob_of_paths_sweeps_over_files(tmp_path):
    for name in ("b.csv", "a [1], x.csv", "c.txt"):
        (tmp_path / name).touch()
    both = [str(tmp_path / "a [1], x.csv"), str(tmp_path / "b.csv")]
    assert parse(f"data.path={tmp_path}/*.csv").values == both
    assert parse(f"data.path={both[0]}").values == both[:1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimiser=hs", "did you mean 'optimizer'"),
        ("optimizer=adma", "did you mean 'adam'"),
        ("optimizer.hmss=3", "did you mean 'optimizer.hms'"),
        ("optimizer=adam +optimizer.lrr=1", "did you mean 'optimizer.lr'"),
        ("optimizer.lr=1", "No optimizer in this command has optimizer.lr"),
        ("model=svr optimizer.hms=3", "No optimizer in this command"),
        ("lags=3", "did you mean 'data.lags'"),
        ("data.lag=3", "did you mean 'data.lags'"),
        ("data=flow.csv", "did you mean data.path=flow.csv"),
        ("experiment=carst", "did you mean 'karst'"),
        ("model.activation=tan", "did you mean 'tanh'"),
        ("metric=nsee", "did you mean 'nse'"),
        ("optimizer.hms=5,0", "at least 1"),
        ("optimizer.hms=2.5", "whole number"),
        ("optimizer=rcga optimizer.population=2", "elites"),
        ("model.hidden=[]", "at least one layer"),
        ("model.hidden=[3", "brackets"),
        ("budget.evaluations=nan", "whole number"),
        ("seeds=1,2", "one value"),
        ("seed=range(0,1000000000)", "200,000"),
        ("seed=range(0,1000) data.lags=range(1,1000)", "200,000"),
        ("study=../up", "cannot name a folder"),
        ("optimizer=[hs,adam]", "leave out the brackets"),
        ("optimizer=glob(zz*)", "matches no optimizer"),
        ("data.path=nowhere/*.csv", "No file matches"),
        ("study=${nothing}", "Cannot resolve"),
        ("budget=5", "did you mean 'budget.evaluations'"),
        ("cluster=8786", "tcp://host:port"),
        ("--frobnicate", "--help"),
        ("data.lead=range(1,5,0)", "step must not be 0"),
        ("seeds=${oc.env:HARNESS_UNSET}", "HARNESS_UNSET"),
        ("optimizer=adam optimizer.lr=interval(0.1,2)", "add tune=20"),
        ("optimizer=adam optimizer.lr=interval(-1,2) tune=2", "above 0"),
        ("optimizer=adam optimizer.lr=interval(2,1) tune=2", "lower end comes first"),
        ("data.lags=interval(1,9) tune=2", "cannot be tuned"),
        ("problems=a", "add experiment=benchmark"),
        ("experiment=benchmark problems=river_hbv_kg", "did you mean 'river_hbv_kge'"),
        ("experiment=benchmark model=svr", "only pick among its problems"),
    ],
)
def test_bad_input_gets_one_clear_message(arguments, message):
    with pytest.raises(InputError) as error:
        plan(*arguments.split())
    assert message in str(error.value) and "\n" not in str(error.value)


def test_planning_leaves_hydras_global_store_alone():
    plan()
    before = json.dumps(list(ConfigStore.instance().repo))
    plan("optimizer=adam")
    assert json.dumps(list(ConfigStore.instance().repo)) == before and "optimizer" not in before


def test_a_preset_from_a_config_dir_needs_no_experiment(tmp_path):
    (tmp_path / "optimizer").mkdir()
    (tmp_path / "optimizer/big_hs.yaml").write_text("defaults: [hs]\nhms: 40")
    planned = plan("--config-dir", str(tmp_path), "optimizer=big_hs")
    assert rows(planned, "optimizer.hms") == [("mlp", "big_hs", 40)]


@pytest.mark.parametrize("name", ["mine", "karst"])
def test_an_experiment_file_names_its_choices_plainly(tmp_path, name):
    (tmp_path / "experiment").mkdir()
    file = tmp_path / "experiment" / f"{name}.yaml"
    file.write_text("optimizer: adam\nloss: [mse, kge]\noptimizer.lr: 0.5\nseeds: 2")
    for naming in ([f"experiment={file}"], ["--config-dir", str(tmp_path), f"experiment={name}"]):
        planned = plan(*naming)
        assert rows(planned, "optimizer.lr") == [("mlp", "adam", 0.5)] * 2
        assert [method.loss.label for method, _ in planned.methods] == ["mse", "kge"]
        assert planned.methods[0][0].experiment == name
        assert rows(plan(*naming, "optimizer=dds", "loss=mse")) == [("mlp", "dds")]


def test_references_to_the_environment_and_the_date(tmp_path, monkeypatch):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).touch()
    monkeypatch.setenv("SEEDS", "3")
    monkeypatch.delenv("DATA", raising=False)
    folder = f"${{oc.env:DATA,{tmp_path}}}"
    planned = plan(f"data.path={folder}/*.csv", "seeds=${oc.env:SEEDS}", "study=y${now:%Y}")
    assert rows(planned, "data.path") == [
        ("mlp", "hs", [str(tmp_path / name)]) for name in ("a.csv", "b.csv")
    ]
    assert (planned.sweep.seeds, planned.sweep.study) == (3, f"y{date.today().year}")
    assert not OmegaConf.has_resolver("now")


def test_a_files_name_is_never_filled_in(tmp_path):
    file = tmp_path / "${oc.env:HOME}\\${nothing}.csv"
    file.touch()
    for path in (file, tmp_path / "*.csv"):
        planned = plan(f"data.path={path}", "study=lead${data.lead}")
        assert planned.methods[0][0].data.path == (str(file),) and planned.sweep.study == "lead1"


def test_search_spaces_come_from_the_command_line_and_from_yaml(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("tune: 4\noptimizer: {lr: 'tag(log, interval(0.001, 1))'}")
    planned = plan(f"experiment={file}", "optimizer=adam,hs", "optimizer.hms=interval(2,9)")
    assert [method.optimizer.spaces for method, _ in planned.methods] == [
        {"lr": Range(0.001, 1, log=True)},
        {"hms": Range(2, 9)},
    ]


def test_a_method_chosen_by_class_path_is_labelled_by_its_class():
    planned = plan("optimizer=torch", "optimizer.class_path=torch.optim.Adamax,torch.optim.SGD")
    assert rows(planned) == [("mlp", "Adamax"), ("mlp", "SGD")]


def test_each_fold_is_a_run_of_its_own():
    assert rows(plan("split.folds=3"), "split.fold") == [("mlp", "hs", k) for k in (1, 2, 3)]
    assert rows(plan("split.folds=3", "split.fold=2"), "split.fold") == [("mlp", "hs", 2)]


def test_a_conceptual_model_simulates_whatever_the_lead():
    planned = plan("model=gr4j,mlp", "data.lead=1,3")
    assert rows(planned, "data.lead", "data.autoregressive") == [
        ("gr4j", "hs", 0, False), ("mlp", "hs", 1, True), ("mlp", "hs", 3, True)
    ]  # fmt: skip
    assert "lead 0" in planned.notes[0]


def test_the_command_line_picks_among_listed_problems_and_says_when_it_changes_them():
    planned = plan("experiment=benchmark", "model=hbv", "loss=mae,kge", "optimizer=dds")
    assert [(m.listing.suite, m.listing.problem) for m, _ in planned.methods] == [
        ("benchmark v1", "river_hbv_mae"),
        ("benchmark v1", "river_hbv_kge"),
    ]
    quick = plan("experiment=benchmark", "problems=glob(fulda_mlp*)", "budget.evaluations=9")
    assert {(m.listing.suite, m.budget.evaluations) for m, _ in quick.methods} == {
        ("benchmark v1, changed", 9)
    }
    one_basin = plan("experiment=camels_fr", "data.station=J421191001", "optimizer=hs")
    assert [method.listing.suite for method, _ in one_basin.methods] == ["camels_fr v1"] * 7


def test_a_pairing_that_cannot_work_is_skipped_in_a_sweep_and_refused_alone():
    planned = plan("optimizer=lm,hs", "loss=mse,kge")
    pairs = {(method.optimizer.label, method.loss.label) for method, _ in planned.methods}
    assert pairs == {("lm", "mse"), ("hs", "mse"), ("hs", "kge")}
    assert len(planned.notes) == 1 and planned.notes[0].startswith("Skipped lm with loss=kge")
    with pytest.raises(InputError, match="only squared errors"):
        plan("optimizer=lm", "loss=kge")


def test_a_model_may_be_paired_with_its_own_optimizer_unless_one_is_typed(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("model: [gr4j, lstm]\noptimizer: adam\nper_model: {gr4j: {optimizer: sceua}}")
    assert rows(plan(f"experiment={file}")) == [("gr4j", "sceua"), ("lstm", "adam")]
    assert rows(plan(f"experiment={file}", "optimizer=hs")) == [("gr4j", "hs"), ("lstm", "hs")]
