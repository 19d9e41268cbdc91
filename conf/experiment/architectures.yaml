# @package _global_
# Both papers' MLPs, each trained by four kinds of optimizer at equal cost.
study: architectures
seeds: 5
data:
  # The papers' own preparation: the plain values, scaled to 0..1.
  transform: none
  change: false
  season: false
  means: []
  scaling: minmax

per_data:
  fulda: {data.lags: 2}  # ten inputs, as in the karst spring paper
  karst_synthetic: {data.lags: 1}
  urban_synthetic: {data.lags: 1}
  file: {data.lags: 1}

hydra:
  sweeper:
    params:
      model.hidden: "[32],[64],[128],[256],[10,10,10,10,10]"
      optimizer: hs,rcga,pso,adam
