# @package _global_
# Seven problems on each of 19 French basins. docs/benchmark.md describes them.
# Whoever changes a problem raises the version.
defaults:
  - override /data: camels_fr

suite: camels_fr v1
study: camels_fr
seeds: 3

hydra:
  sweeper:
    params:
      optimizer: hs,rcga,dds,lshade,sepcma,adam
      data.station:
        A273011002,A605102001,B222001001,E540031001,E645651001,F439000101,H010002001,H120101001,
        H622101001,J171171001,J421191001,K134181001,K265401001,K731261001,V123521001,X031001001,
        X045401001,Y643401001,Y862000101

# The preparation is fixed, so that a change of defaults changes no problem.
per_model:
  mlp: &prepared
    data.lags: 3
    data.transform: sqrt
    data.change: true
    data.season: false
    data.means: []
    data.scaling: standard
  lstm: *prepared

problems:
  mlp16_mse:  # 225 parameters
    {model: mlp, model.hidden: [16], loss: mse,
     budget.evaluations: 10000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  mlp16_mae:  # 225 parameters
    {model: mlp, model.hidden: [16], loss: mae,
     budget.evaluations: 10000, classes: [shallow MLP, non-smooth loss, 21 to 999 parameters]}
  mlp16_kge:  # 225 parameters
    {model: mlp, model.hidden: [16], loss: kge,
     budget.evaluations: 10000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  mlp5x10_mse:  # 581 parameters
    {model: mlp, model.hidden: [10, 10, 10, 10, 10], loss: mse,
     budget.evaluations: 10000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  lstm4_mse:  # 149 parameters
    {model: lstm, model.hidden: [4], loss: mse,
     budget.evaluations: 2000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  gr4j_snow_kge:  # 6 parameters
    {model: gr4j, model.snow: true, loss: kge,
     budget.evaluations: 2000, classes: [conceptual, smooth loss, up to 20 parameters]}
  hbv_mae:  # 14 parameters
    {model: hbv, loss: mae,
     budget.evaluations: 4000, classes: [conceptual, non-smooth loss, up to 20 parameters]}
