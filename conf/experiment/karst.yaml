# @package _global_
# Tables 1 to 3 of the karst spring paper. docs/papers.md lists the assumptions.
defaults:
  - override /data: karst_synthetic
  - override /optimizer: adam

study: karst
data:
  lags: 1
  lead: 1
  # The paper's own preparation: the plain values, scaled to 0..1.
  transform: none
  change: false
  season: false
  means: []
  scaling: minmax
split:
  test: 0.1875  # the last 72 of 384 months
  validation: 0
budget: {evaluations: 1000, gradient_cost: 1}  # 1,000 epochs
optimizer: {lr: 1e-4, decay: 0.99}

per_model:
  mlp:
    optimizer.batch_size: 16
    model.init: he_normal
    model.deep_init: he_normal
    model.output_init: xavier_normal
    model.bias_init: zeros
  lstm:
    optimizer.batch_size: 1
    model.init: xavier_normal
    model.bias_init: zeros

hydra:
  sweeper:
    params:
      model: mlp,lstm,svr
      model.hidden: "[32],[64],[128],[256]"
      model.kernel: linear,poly,rbf,sigmoid
