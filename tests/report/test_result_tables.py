import io

import numpy as np
import pandas as pd
import pytest
from simulated import Basin, findings_of

from harness.report.text.tables import ResultTable, beaten
from harness.report.text.wording import number, numbers, rounded

NASTY = "=1+1 <script> a_b%$ $x^$ |"


def tables_of(basin):
    return {
        table.name: table for section in findings_of(basin).sections for table in section.tables
    }


def test_users_text_stays_text(tmp_path):
    table = ResultTable("t", "Title", f"{NASTY} (synthetic)", [{"Method": NASTY, "Score": -1.5}])
    csv, markdown, latex = (path.read_text(encoding="utf-8") for path in table.save(tmp_path, ""))
    assert pd.read_csv(io.StringIO(csv)).loc[0, ["Method", "Score"]].tolist() == [f"'{NASTY}", -1.5]
    assert (
        r"=1+1 \textless{}script\textgreater{} a\_b\%\$ \$x\textasciicircum{}\$ \textbar{}" in latex
    )
    assert r"=1+1 &lt;script&gt; a\_b%\$ \$x^\$ \|" in markdown
    assert all("synthetic" in text for text in (csv, markdown, latex))


def test_a_column_has_one_format():
    rows = [{"Seconds": 0.2075, "NSE": 0.91234}, {"Seconds": 1.953e-05, "NSE": -0.04}]
    assert ResultTable("t", "", "", rows).cells == [["0.207", "0.9123"], ["<0.001", "-0.0400"]]
    assert numbers([1234.5, 12.0, float("nan")]) == ["1,234", "12", "–"]
    assert [number(value) for value in (12, 0.0, 3e-12, 5e32)] == [
        "12",
        "0",
        "3.000e-12",
        "5.000e+32",
    ]
    assert [rounded(value) for value in (1.04, 9.96, 347, 12345)] == ["1.0", "10", "350", "12,000"]


def test_many_losers_are_named_by_rank():
    labels = [f"a long method's name {number}" for number in range(1, 8)]
    wins = [(labels[0], labels[place]) for place in (1, 3, 4, 5)]
    assert beaten(labels, wins)[labels[0]] == "ranks 2, 4–6"


def test_the_leaderboard_holds_medians_and_quartiles():
    basin = Basin(n_test=50).add("a", seeds=5).add_baselines()
    board = pd.read_csv(io.StringIO(tables_of(basin)["leaderboard"].csv())).set_index("Method")
    expected = np.quantile([run.scores["test_nse"] for run in basin.records[:5]], [0.5, 0.25, 0.75])
    row = board.loc["mlp + a"]
    assert row[["Test NSE", "Lower quartile", "Upper quartile"]].tolist() == pytest.approx(expected)
    assert row["95% low"] < row["Test NSE"] < row["95% high"]


def test_karst_tables():
    basin = Basin(n_test=50, inputs=list("abcdefghi"))
    for model in ("mlp", "lstm"):
        for hidden in (32, 256):
            settings = {"model.hidden": [hidden], "budget.gradient_cost": 1}
            basin.add("adam", seeds=1, model=model, settings=settings, experiment="karst")
    for kernel in ("rbf", "linear"):
        basin.add("", seeds=[None], model="svr", settings={"model.kernel": kernel})
    tables = tables_of(basin)
    mlp, lstm, svr = (tables[f"karst_table_{number}"] for number in (1, 2, 3))
    assert [row["Structure"] for row in lstm.rows] == ["10-256-1", "10-32-1"]
    assert [row["Structure"] for row in svr.rows] == ["Linear", "RBF"]
    assert mlp.rows[1]["Testing RMSE"] == basin.records[0].scores["test_rmse_scaled"]
    assert "unequal cost" in mlp.caption


def test_harmony_search_tables():
    basin = Basin(n_test=50).add("hs_paper", 9, 3, experiment="mlphs", status="constant")
    tables = tables_of(basin.add("sgd", 2, 3))
    table = tables["mlphs_table_2"]
    assert list(table.columns) == ["Optimizer", "SGD", "HS (as published)"]
    for row, metric in zip(table.rows, ("rmse", "mae", "variance_ratio"), strict=True):
        scores = [record.scores[f"test_{metric}"] for record in basin.records[:3]]
        assert row["HS (as published)"] == np.median(scores)
    assert "HS (as published): 3 constant" in table.note
    at_peak = [
        abs(r.predicted - basin.observed)[basin.observed.argmax()] for r in basin.results[3:]
    ]
    assert tables["mlphs_peaks"].rows[0]["SGD"] == pytest.approx(np.median(at_peak))


def test_timing_tables():
    basin = Basin(n_test=20)
    for hidden in ([1], [3], [3, 3]):
        for seed, seconds in enumerate((1e-4, 2e-4, 9e-4)):
            changes = {"experiment": "timing", "train_seconds": seconds * sum(hidden)}
            basin.add("adam", seeds=[seed], settings={"model.hidden": hidden}, **changes)
    tables = tables_of(basin)
    assert tables["timing_table_3"].cells == [["Adam", "0.4000", "1.200"]]
    assert tables["timing_table_4"].cells == [["Adam", "1.200", "2.400"]]
