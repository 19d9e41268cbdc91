"""What users run today: eager torch, and MetaPerceptron. Both are timed briefly and scaled up."""

import numpy as np
import torch
from serving import best_time, serve, tensors
from torch import nn

torch.set_num_threads(1)
CLASSES = {name.lower(): getattr(torch.optim, name) for name in torch.optim.__all__}


class Recurrent(nn.Module):
    def __init__(self, kind, features, width):
        super().__init__()
        self.layers = nn.ModuleList([kind(features, width, batch_first=True)])
        self.readout = nn.Linear(width, 1)

    def forward(self, x):
        return self.readout(self.layers[0](x)[0][:, -1])


def network(case):
    weights = [torch.tensor(each.T) for each in tensors(case.starts[0], case.shapes)]
    if case.model != "mlp":
        model = Recurrent(getattr(nn, case.model.upper()), case.x.shape[2], case.hidden[0])
        for name, tensor in model.named_parameters():
            if name not in case.names:
                nn.init.zeros_(tensor.requires_grad_(False))
        targets = map(model.get_parameter, case.names)
    else:
        activation = {"relu": nn.ReLU, "tanh": nn.Tanh}[case.activation]
        layers = [part for shape in case.shapes[::2] for part in (nn.Linear(*shape), activation())]
        model = nn.Sequential(nn.Flatten(), *layers[:-1])
        targets = model.parameters()
    for target, values in zip(targets, weights, strict=True):
        target.data.copy_(values)
    return model


def loss_of(model, x, y):
    return nn.functional.mse_loss(model(x).ravel(), y)


def descend(case, x, y):
    model = network(case)
    optimizer = CLASSES[case.optimizer](model.parameters(), lr=case.settings["lr"])
    for order in torch.tensor(case.orders[: case.check]):
        for rows in order.split(case.batch):
            optimizer.zero_grad()
            loss_of(model, x[rows], y[rows]).backward()
            optimizer.step()
    return loss_of(model, x, y).item()


@torch.no_grad()
def harmony_search(case, x, y):
    """The product's search, in NumPy, with each candidate copied into an nn.Sequential."""
    s, model, rng, high = case.settings, network(case), np.random.default_rng(0), case.bound

    def loss(w):
        for target, values in zip(model.parameters(), tensors(w, case.shapes), strict=True):
            target.copy_(torch.from_numpy(values.T))
        return loss_of(model, x, y).item()

    memory, columns = case.starts.copy(), np.arange(len(high))
    scores = np.array([loss(w) for w in memory])
    hmcr, par = s["hmcr"], s["par"]
    for _ in range(case.check - len(memory)):
        row, rule, u = rng.random((3, len(high)), np.float32)
        value = memory[(row * len(memory)).astype(int), columns]
        pitched = np.clip(value + (2 * u - 1) * (s["bw"] or s["bw_share"] * high), -high, high)
        new = np.where(rule < hmcr * par, pitched, np.where(rule < hmcr, value, (2 * u - 1) * high))
        if (score := loss(new)) < scores[worst := scores.argmax()]:
            memory[worst], scores[worst] = new, score
    return float(scores.min())


def metaperceptron(case):
    """Its own HS or GA on the same network and rows. Returns the seconds for one evaluation."""
    from metaperceptron import MhaMlpRegressor

    calls, is_harmony = [], "hms" in case.settings

    class Counting(MhaMlpRegressor):
        def objective_function(self, solution=None):
            calls.append(None)
            return super().objective_function(solution)

    settings = {"epoch": 3 if is_harmony else 20, "pop_size": max(5, len(case.starts))}
    settings["epoch"] *= 50 // settings["pop_size"]
    model = Counting(
        list(case.hidden), "ReLU", None, optim="OriginalHS" if is_harmony else "BaseGA",
        optim_params=settings, obj_name="MSE", seed=0, verbose=False,
    )  # fmt: skip
    seconds, _ = best_time(lambda: model.fit(case.x.reshape(len(case.x), -1), case.y), repeats=2)
    return 2 * seconds / len(calls)


def answer(case):
    if case.peer == "MetaPerceptron":
        return {"seconds": metaperceptron(case) * case.length}
    x, y = torch.tensor(case.x), torch.tensor(case.y)
    work = harmony_search if "hms" in case.settings else descend
    seconds, later = best_time(lambda: work(case, x, y), repeats=2)
    first = loss_of(network(case), x, y).item()
    return {"seconds": seconds * case.length / case.check, "first": first, "later": later}


if __name__ == "__main__":
    serve(answer)
