# Only choices are made here. Each default stands on its dataclass field, and
# `python -m harness --cfg job` prints them all.
defaults:
  - data: fulda
  - model: mlp
  - optimizer: hs
  - loss: mse
  - _self_
  - experiment: null
