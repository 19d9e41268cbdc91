# @package _global_
# Thirty problems on Fulda and on seeded synthetic series. docs/benchmark.md describes them.
# Whoever changes a problem raises the version.
suite: benchmark v1
study: benchmark
seeds: 5

hydra:
  sweeper:
    params:
      optimizer: hs,rcga,dds,lshade,sepcma,adam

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
  fulda_mlp16_mse:  # 273 parameters
    {data: fulda, model: mlp, model.hidden: [16], loss: mse,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, "21 to 1,000 parameters"]}
  river_mlp1_mse:  # 15 parameters
    {data: river_synthetic, data.station: 1, model: mlp, model.hidden: [1], loss: mse,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, "up to 20 parameters"]}
  river_mlp16_kge:  # 225 parameters
    {data: river_synthetic, data.station: 2, model: mlp, model.hidden: [16], loss: kge,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, "21 to 1,000 parameters"]}
  river_mlp16_mae:  # 225 parameters
    {data: river_synthetic, data.station: 3, model: mlp, model.hidden: [16], loss: mae,
     budget.evaluations: 40000, classes: [shallow MLP, non-smooth loss, "21 to 1,000 parameters"]}
  river_mlp8_peak:  # 113 parameters
    {data: river_synthetic, data.station: 4, model: mlp, model.hidden: [8], loss: peak,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, "21 to 1,000 parameters"]}
  karst_mlp32_mse:  # 385 parameters
    {<<: &karst {data: karst_synthetic, data.lags: 1, data.transform: none, data.change: false},
     data.station: 1, model: mlp, model.hidden: [32], loss: mse,
     budget.evaluations: 100000, classes: [shallow MLP, smooth loss, "21 to 1,000 parameters"]}
  karst_mlp128_mae:  # 1,537 parameters
    {<<: *karst, data.station: 2, model: mlp, model.hidden: [128], loss: mae,
     budget.evaluations: 40000, classes: [shallow MLP, non-smooth loss, "over 1,000 parameters"]}
  urban_mlp8_mse:  # 121 parameters
    {<<: &urban {data: urban_synthetic, data.lags: 1},
     data.station: 1, model: mlp, model.hidden: [8], loss: mse,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, "21 to 1,000 parameters"]}
  urban_mlp16_mae:  # 241 parameters
    {<<: *urban, data.station: 2, model: mlp, model.hidden: [16], loss: mae,
     budget.evaluations: 40000, classes: [shallow MLP, non-smooth loss, "21 to 1,000 parameters"]}
  river_mlp5x10_mse:  # 581 parameters
    {data: river_synthetic, data.station: 5, model: mlp, model.hidden: [10,10,10,10,10], loss: mse,
     budget.evaluations: 30000, classes: [deep MLP, smooth loss, "21 to 1,000 parameters"]}
  river_mlp3x8_mae:  # 257 parameters
    {data: river_synthetic, data.station: 6, model: mlp, model.hidden: [8, 8, 8], loss: mae,
     budget.evaluations: 40000, classes: [deep MLP, non-smooth loss, "21 to 1,000 parameters"]}
  river_mlp3x8_kge:  # 257 parameters
    {data: river_synthetic, data.station: 7, model: mlp, model.hidden: [8, 8, 8], loss: kge,
     budget.evaluations: 40000, classes: [deep MLP, smooth loss, "21 to 1,000 parameters"]}
  karst_mlp2x51_mse:  # 3,000 parameters
    {<<: *karst, data.station: 3, model: mlp, model.hidden: [51, 46], loss: mse,
     budget.evaluations: 40000, classes: [deep MLP, smooth loss, "over 1,000 parameters"]}
  karst_mlp3x24_mae:  # 1,489 parameters
    {<<: *karst, data.station: 4, model: mlp, model.hidden: [24, 24, 24], loss: mae,
     budget.evaluations: 40000, classes: [deep MLP, non-smooth loss, "over 1,000 parameters"]}
  urban_mlp5x10_peak:  # 591 parameters
    {<<: *urban, data.station: 3, model: mlp, model.hidden: [10,10,10,10,10], loss: peak,
     budget.evaluations: 30000, classes: [deep MLP, smooth loss, "21 to 1,000 parameters"]}
  urban_mlp5x10_mae:  # 591 parameters
    {<<: *urban, data.station: 4, model: mlp, model.hidden: [10,10,10,10,10], loss: mae,
     budget.evaluations: 30000, classes: [deep MLP, non-smooth loss, "21 to 1,000 parameters"]}
  karst_lstm4_mse:  # 245 parameters
    {<<: *karst, data.station: 5, data.lags: 3, model: lstm, model.hidden: [4], loss: mse,
     budget.evaluations: 20000, classes: [LSTM, smooth loss, "21 to 1,000 parameters"]}
  karst_lstm8_mae:  # 617 parameters
    {<<: *karst, data.station: 6, data.lags: 3, model: lstm, model.hidden: [8], loss: mae,
     budget.evaluations: 20000, classes: [LSTM, non-smooth loss, "21 to 1,000 parameters"]}
  karst_lstm8_kge:  # 617 parameters
    {<<: *karst, data.station: 7, data.lags: 3, model: lstm, model.hidden: [8], loss: kge,
     budget.evaluations: 20000, classes: [LSTM, smooth loss, "21 to 1,000 parameters"]}
  karst_lstm16_mse:  # 1,745 parameters
    {<<: *karst, data.station: 8, data.lags: 3, model: lstm, model.hidden: [16], loss: mse,
     budget.evaluations: 12000, classes: [LSTM, smooth loss, "over 1,000 parameters"]}
  river_lstm4_mae:  # 149 parameters
    {data: river_synthetic, data.station: 8, model: lstm, model.hidden: [4], loss: mae,
     budget.evaluations: 4000, classes: [LSTM, non-smooth loss, "21 to 1,000 parameters"]}
  fulda_gr4j_kge:  # 4 parameters
    {data: fulda, model: gr4j, loss: kge,
     budget.evaluations: 4000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
  river_gr4j_mse:  # 4 parameters
    {data: river_synthetic, data.station: 9, model: gr4j, loss: mse,
     budget.evaluations: 4000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
  river_gr4j_mae:  # 4 parameters
    {data: river_synthetic, data.station: 10, model: gr4j, loss: mae,
     budget.evaluations: 4000, classes: [conceptual, non-smooth loss, "up to 20 parameters"]}
  river_gr4j_snow_peak:  # 6 parameters
    {data: river_synthetic, data.station: 11, model: gr4j, model.snow: true, loss: peak,
     budget.evaluations: 4000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
  river_gr4j_snow_mae:  # 6 parameters
    {data: river_synthetic, data.station: 12, model: gr4j, model.snow: true, loss: mae,
     budget.evaluations: 4000, classes: [conceptual, non-smooth loss, "up to 20 parameters"]}
  river_hbv_mse:  # 14 parameters
    {data: river_synthetic, data.station: 13, model: hbv, loss: mse,
     budget.evaluations: 10000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
  river_hbv_kge:  # 14 parameters
    {data: river_synthetic, data.station: 14, model: hbv, loss: kge,
     budget.evaluations: 10000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
  river_hbv_mae:  # 14 parameters
    {data: river_synthetic, data.station: 15, model: hbv, loss: mae,
     budget.evaluations: 10000, classes: [conceptual, non-smooth loss, "up to 20 parameters"]}
  river_hbv_peak:  # 14 parameters
    {data: river_synthetic, data.station: 16, model: hbv, loss: peak,
     budget.evaluations: 10000, classes: [conceptual, smooth loss, "up to 20 parameters"]}
