# @package _global_
# The harmony search paper's task and methods, with working defaults and one budget.
defaults:
  - override /data: urban_synthetic
  - override /model: mlp_5x10

study: mlphs_fair
seeds: 10
data:
  lags: 1
  lead: 0
  autoregressive: false
  # The paper's own preparation: the plain values, scaled to 0..1.
  transform: none
  change: false
  season: false
  means: []
  scaling: minmax
budget: {evaluations: 100000}

hydra:
  sweeper:
    params:
      optimizer: sgd,rmsprop,adagrad,adadelta,adam,nadam,rcga,hs
