# @package _global_
# GR4J, with and without snow, HBV and an LSTM simulate six French basins from the weather alone.
defaults:
  - override /data: camels_fr

study: rainfall_runoff
seeds: 3
data: {lead: 0, autoregressive: false, transform: none}
split: {validation: "2012-01-01", test: "2015-01-01"}

per_model:
  gr4j: {optimizer: sceua}
  hbv: {optimizer: sceua}
  lstm:
    optimizer: adam
    model.hidden: [32]
    data.lags: 365
    data.means: []
    data.season: false
    budget.evaluations: 120  # 40 epochs

hydra:
  sweeper:
    params:
      data.station: A273011002,H010002001,J421191001,V123521001,X031001001,Y643401001
      model: gr4j,hbv,lstm
      model.snow: false,true
