# @package _global_
# Table 2 of the harmony search paper, as published. docs/papers.md lists the assumptions.
defaults:
  - override /data: urban_synthetic
  - override /model: mlp_5x10

study: mlphs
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
split: {validation: 0}
budget: {evaluations: 100000, gradient_cost: 1}  # 100,000 epochs
model:
  init: xavier_uniform
  deep_init: xavier_uniform
  output_init: xavier_uniform
  bias_init: zeros
optimizer: {batch_size: 32}

# The paper gives no rates. These, like the batch size and the initializers, are Keras's defaults.
per_optimizer:
  sgd: {optimizer.lr: 0.01}
  rmsprop: {optimizer.lr: 0.001, optimizer.alpha: 0.9, optimizer.eps: 1e-7}
  adagrad: {optimizer.lr: 0.001, optimizer.eps: 1e-7}
  adadelta: {optimizer.lr: 0.001, optimizer.rho: 0.95, optimizer.eps: 1e-7}
  adam: {optimizer.lr: 0.001, optimizer.eps: 1e-7}
  nadam: {optimizer.lr: 0.001, optimizer.eps: 1e-7}

hydra:
  sweeper:
    params:
      optimizer: sgd,rmsprop,adagrad,adadelta,adam,nadam,rcga_paper,hs_paper
