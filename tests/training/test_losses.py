"""Each loss and its gradient through the meter, against torch in float64."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch

import harness
from harness.data.task import WayBack
from harness.settings import Budget
from harness.training.layout import Layout
from harness.training.pairing import mismatch
from harness.training.trained import Trained
from harness_plugins.losses.rowwise import MSE


@dataclass(frozen=True)
class Pinball:
    quantile: float = 0.9
    rowwise = True

    def value(self, observed, predicted):
        error = observed - predicted
        return np.mean(np.maximum(self.quantile * error, (self.quantile - 1) * error))

    def slope(self, observed, predicted):
        return np.where(observed > predicted, -self.quantile, 1 - self.quantile) / observed.size


class NegativeNSE:
    """It has no slope, is no mean over rows, and can be negative."""

    def value(self, observed, predicted):
        return np.mean((predicted - observed) ** 2) / observed.var() - 1


def kge(o, p, training):
    r = torch.corrcoef(torch.stack([o, p]))[0, 1]
    return ((r - 1) ** 2 + (p.std() / o.std() - 1) ** 2 + (p.mean() / o.mean() - 1) ** 2).sqrt()


def peak(o, p, training):
    weights = (o - training.min()).clamp(min=0) / (training - training.min()).mean()
    return (weights * (p - o) ** 2).mean()


REFERENCES = {
    "mse": lambda o, p, training: ((p - o) ** 2).mean(),
    "mae": lambda o, p, training: (p - o).abs().mean(),
    "kge": kge,
    "peak": peak,
    "pinball": lambda o, p, training: torch.maximum(0.9 * (o - p), 0.1 * (p - o)).mean(),
}


@pytest.fixture(scope="module")
def loss_named(preset):
    return lambda name: Pinball() if name == "pinball" else preset("loss", name)


@pytest.fixture(scope="module")
def model(preset):
    return preset("model", "mlp", hidden=[5], activation="tanh")


def in_own_unit(block, transform="none", floor=0.0):
    """The block of a target whose change is learnt, and where some forecasts meet the floor."""
    origin = np.random.default_rng(3).uniform(0, 4, len(block))
    way_back = WayBack(origin, 1.5, transform, 0.0 if transform == "none" else 0.7, floor)
    return replace(block, observed=way_back.forecast(block.y), way_back=way_back)


def reference(name, model, w, block, rows=slice(None), training=None):
    layout, way = Layout(model, *block.x.shape[1:]), block.way_back
    module = layout.module(np.asarray(w, np.float32)).double()
    predicted, observed = module(torch.tensor(block.x).double()).ravel(), torch.tensor(block.y)
    if name not in ("mse", "mae"):
        level = torch.tensor(way.origin) + way.span * predicted
        untransformed = {"none": level, "sqrt": level.clamp(min=0) ** 2, "log": level.exp()}
        predicted = (untransformed[way.transform] - way.shift).clamp(min=way.floor)
        observed = torch.tensor(block.observed)
    training = observed if training is None else torch.tensor(training.observed)
    loss = REFERENCES[name](observed[rows], predicted[rows], training)
    loss.backward()
    return loss.item(), layout.flatten({n: p.grad.numpy() for n, p in module.named_parameters()})


def run(minimize, model, block, loss, evaluations=10**6, validation=None):
    optimizer = minimize
    if not hasattr(minimize, "minimize"):
        optimizer = type("Probe", (), {"minimize": staticmethod(minimize)})()
    nothing = replace(block, y=block.y[:0])
    trained = Trained(model, optimizer, Budget(evaluations), loss=loss)
    return trained.fit(block, nothing if validation is None else validation, 0)


@dataclass(frozen=True)
class ModuleOnly:
    network: object

    def module(self, lags, features):
        return self.network.module(lags, features)


CASES = [(name, "none") for name in REFERENCES]
CASES += [(name, way) for name in ("kge", "peak", "pinball") for way in ("sqrt", "log")]


@pytest.mark.parametrize("engine", ["kernels", "torch"])
@pytest.mark.parametrize(("name", "transform"), CASES)
def test_loss_and_gradient_match_float64(make_block, model, loss_named, name, transform, engine):
    block = in_own_unit(make_block(5003 if engine == "kernels" else 90), transform, floor=0.3)

    def compare(objective, rng):
        w = 2 * objective.initial(1)[0]
        value, slopes = reference(name, model, w, block)
        assert objective.loss(w) == pytest.approx(value, rel=2e-5)
        assert objective.losses([w] * 9) == pytest.approx([value] * 9, rel=2e-5)
        assert objective.loss(w, cutoff=objective.loss(w)) < np.inf
        assert objective.loss(w, cutoff=0.99 * value) == np.inf
        assert objective.full_batch == (name == "kge")
        for rows in (None, rng.integers(len(block), size=37)):
            if rows is not None and name != "kge":  # which takes all rows whatever is asked
                value, slopes = reference(name, model, w, block, rows)
                assert objective.loss(w, rows=rows) == pytest.approx(value, rel=2e-5)
            found, gradient = objective.loss_and_grad(w, rows)
            assert found == pytest.approx(value, rel=2e-5)
            np.testing.assert_allclose(gradient, slopes, atol=1e-4 * np.abs(slopes).max())

    network = model if engine == "kernels" else ModuleOnly(model)
    assert run(compare, network, block, loss_named(name)).details["evaluations"] > 16


@pytest.mark.parametrize("name", ["mse", "peak"])
def test_residuals_and_jacobian_give_a_squared_loss_and_its_gradient(
    make_block, model, loss_named, name
):
    block = in_own_unit(make_block(70), "sqrt")

    def compare(objective, rng):
        w = objective.initial(1)[0]
        value, slopes = reference(name, model, w, block)
        residuals, jacobian = objective.jacobian(w)
        np.testing.assert_allclose(objective.residuals(w), residuals, atol=1e-5)
        assert np.mean(residuals**2) == pytest.approx(value, rel=1e-5)
        np.testing.assert_allclose(2 * residuals @ jacobian / 70, slopes, rtol=1e-3, atol=1e-5)

    assert run(compare, model, block, loss_named(name)).details["evaluations"] == 3 + 1


def test_kge_keeps_its_digits_on_a_stage_far_above_its_datum(make_block, model, loss_named):
    block, way_back = make_block(300), WayBack(np.full(300, 2300.0), 0.05)
    block = replace(block, observed=way_back.forecast(block.y), way_back=way_back)

    def compare(objective, rng):
        w = objective.initial(1)[0]
        assert objective.loss(w) == pytest.approx(reference("kge", model, w, block)[0], rel=1e-4)

    assert run(compare, model, block, loss_named("kge")).details["evaluations"] == 1


def test_a_flat_forecast_counts_as_uncorrelated(make_block, model, loss_named):
    block = make_block()

    def compare(objective, rng):
        assert objective.loss(np.zeros(objective.dim)) == pytest.approx(3**0.5)

    assert run(compare, model, block, loss_named("kge")).details["evaluations"] == 1


@pytest.mark.parametrize("name", ["kge", "peak", "pinball"])
@pytest.mark.parametrize("transform", ["none", "sqrt"])
def test_a_start_with_every_forecast_on_the_floor_still_learns(
    make_block, model, preset, loss_named, name, transform
):
    block, way_back = make_block(200), WayBack(-3.0, 1.0, transform, floor=0.0)
    block = replace(
        block, y=block.y + 4, observed=way_back.forecast(block.y + 4), way_back=way_back
    )
    adam = preset("optimizer", "adam", lr=0.03, batch_size=0)
    curve = run(adam, model, block, loss_named(name), 3000).details["curve"]["train_loss"]
    assert curve[0] == pytest.approx(curve[1]) and curve[-1] < curve[0] / 4


@pytest.mark.parametrize("name", ["kge", "peak", "pinball"])
def test_checkpoints_are_selected_by_the_same_loss(make_block, model, preset, loss_named, name):
    train, held_out = in_own_unit(make_block(30)), in_own_unit(make_block(90, seed=1))
    fit = run(preset("optimizer", "hs"), model, train, loss_named(name), 500, held_out)
    curve, w = fit.details["curve"], Layout(model, 2, 3).flatten(fit.weights)
    expected = reference(name, model, w, held_out, training=train)[0]
    assert min(curve["validation_loss"]) == pytest.approx(expected, rel=1e-4)
    assert fit.details["final_train_loss"] == min(curve["train_loss"]) < curve["train_loss"][0]
    assert fit.details["engine"] == ("interpreted" if name == "pinball" else "compiled")


def test_a_validation_block_without_a_kge_keeps_the_last_checkpoint(make_block, model, preset):
    dry = replace(make_block(20, seed=1), y=np.zeros(20))
    details = run(preset("optimizer", "hs"), model, make_block(), preset("loss", "kge"), 300, dry)
    assert details.details["selected"] == len(details.details["curve"]["seconds"]) - 1


@pytest.mark.parametrize("target", [np.full(40, 0.1), np.tile([-1.0, 1.0], 20)])
def test_kge_refuses_a_target_on_which_it_has_no_meaning(make_block, model, preset, target):
    with pytest.raises(harness.InputError, match="loss=kge"):
        run(
            preset("optimizer", "hs"), model, replace(make_block(), y=target), preset("loss", "kge")
        )


def test_a_negative_loss_without_a_slope_serves_a_search_but_no_gradient(make_block, model, preset):
    block = make_block()
    fit = run(preset("optimizer", "dds"), model, block, NegativeNSE(), 1500)
    assert fit.details["final_train_loss"] < -0.5
    with pytest.raises(harness.InputError, match="NegativeNSE has no slope"):
        run(preset("optimizer", "adam"), model, block, NegativeNSE())
    with pytest.raises(ValueError, match="only on all rows"):
        run(lambda o, rng: o.loss(o.initial(1)[0], rows=[1, 2]), model, block, NegativeNSE())


def test_a_subclass_that_replaces_the_value_is_not_compiled_as_its_parent(make_block, model):
    class Constant(MSE):
        def value(self, observed, predicted):
            return 7.0

    fit = run(lambda o, rng: o.loss(o.initial(1)[0]), model, make_block(), Constant())
    assert fit.details["final_train_loss"] == 7


def test_the_scale_of_a_loss_follows_the_targets_unit(make_block, model, preset):
    scales = []
    for span in (1.0, 1000.0):
        block, way_back = make_block(), WayBack(5.0, span)
        block = replace(block, observed=way_back.forecast(block.y), way_back=way_back)
        for name in ("mse", "peak"):
            run(lambda o, rng: scales.append(o.loss_scale), model, block, preset("loss", name))
    assert scales[0] == scales[2] == 1
    assert scales[3] == pytest.approx(1e6 * scales[1])


def test_pairings_that_cannot_work_are_named_even_inside_a_hybrid(preset, model):
    @dataclass
    class Method:
        needs_gradient: bool = False
        needs_squared_errors: bool = False

        def minimize(self, objective, rng): ...

    descent, squares = Method(True), Method(True, True)
    assert not mismatch(model, Method(), NegativeNSE())
    assert "no slope" in mismatch(model, descent, NegativeNSE())
    assert not mismatch(preset("model", "gr4j"), descent, NegativeNSE())
    assert not mismatch(model, squares, preset("loss", "peak"))
    hybrid = replace(preset("optimizer", "hs_adam"), first=Method(), second=squares)
    assert "only squared errors" in mismatch(model, hybrid, preset("loss", "kge"))


def test_a_plain_rowwise_loss_stops_early_on_a_large_problem(make_block, preset):
    seen = []

    class Counting(Pinball):
        def value(self, observed, predicted):
            seen.append(len(observed))
            return super().value(observed, predicted)

    def compare(objective, rng):
        w = objective.initial(1)[0]
        exact = objective.loss(w)
        assert objective.loss(w, cutoff=exact) == exact
        seen.clear()
        assert objective.loss(w + 1, cutoff=exact) == np.inf
        assert 0 < min(seen) < 6000

    wide = preset("model", "mlp", hidden=[400])
    assert run(compare, wide, make_block(12_000), Counting()).details["evaluations"] == 3
