# @package _global_
# Forty-eight problems on Fulda and on seeded synthetic series. docs/benchmark.md describes them.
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
per_data:
  karst_synthetic: {data.lags: 1, data.transform: none, data.change: false}
  urban_synthetic: {data.lags: 1}

problems:
  fulda_mlp16_mse:  # 273 parameters
    {data: fulda, model: mlp, model.hidden: [16], loss: mse,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  river_mlp1_mse:  # 15 parameters
    {data: river_synthetic, data.station: 1, model: mlp, model.hidden: [1], loss: mse,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, up to 20 parameters]}
  river_mlp16_kge:  # 225 parameters
    {data: river_synthetic, data.station: 2, model: mlp, model.hidden: [16], loss: kge,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  river_mlp16_mae:  # 225 parameters
    {data: river_synthetic, data.station: 3, model: mlp, model.hidden: [16], loss: mae,
     budget.evaluations: 30000, classes: [shallow MLP, non-smooth loss, 21 to 999 parameters]}
  river_mlp8_peak:  # 113 parameters
    {data: river_synthetic, data.station: 4, model: mlp, model.hidden: [8], loss: peak,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  karst_mlp32_mse:  # 385 parameters
    {data: karst_synthetic, data.station: 1, model: mlp, model.hidden: [32], loss: mse,
     budget.evaluations: 100000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  karst_mlp128_mae:  # 1,537 parameters
    {data: karst_synthetic, data.station: 2, model: mlp, model.hidden: [128], loss: mae,
     budget.evaluations: 40000, classes: [shallow MLP, non-smooth loss, 1000 or more parameters]}
  karst_mlp128_peak:  # 1,537 parameters
    {data: karst_synthetic, data.station: 3, model: mlp, model.hidden: [128], loss: peak,
     budget.evaluations: 40000, classes: [shallow MLP, smooth loss, 1000 or more parameters]}
  karst_mlp200_kge:  # 2,401 parameters
    {data: karst_synthetic, data.station: 4, model: mlp, model.hidden: [200], loss: kge,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, 1000 or more parameters]}
  urban_mlp8_mse:  # 121 parameters
    {data: urban_synthetic, data.station: 1, model: mlp, model.hidden: [8], loss: mse,
     budget.evaluations: 30000, classes: [shallow MLP, smooth loss, 21 to 999 parameters]}
  urban_mlp16_mae:  # 241 parameters
    {data: urban_synthetic, data.station: 2, model: mlp, model.hidden: [16], loss: mae,
     budget.evaluations: 30000, classes: [shallow MLP, non-smooth loss, 21 to 999 parameters]}
  urban_mlp1_mae:  # 16 parameters
    {data: urban_synthetic, data.station: 3, model: mlp, model.hidden: [1], loss: mae,
     budget.evaluations: 30000, classes: [shallow MLP, non-smooth loss, up to 20 parameters]}
  river_mlp5x10_mse:  # 581 parameters
    {data: river_synthetic, data.station: 5, model: mlp, model.hidden: [10,10,10,10,10], loss: mse,
     budget.evaluations: 20000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  river_mlp3x8_mae:  # 257 parameters
    {data: river_synthetic, data.station: 6, model: mlp, model.hidden: [8,8,8], loss: mae,
     budget.evaluations: 30000, classes: [deep MLP, non-smooth loss, 21 to 999 parameters]}
  river_mlp3x8_kge:  # 257 parameters
    {data: river_synthetic, data.station: 7, model: mlp, model.hidden: [8,8,8], loss: kge,
     budget.evaluations: 30000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  river_mlp2x16_peak:  # 497 parameters
    {data: river_synthetic, data.station: 8, model: mlp, model.hidden: [16,16], loss: peak,
     budget.evaluations: 20000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  karst_mlp2x51_mse:  # 3,000 parameters
    {data: karst_synthetic, data.station: 5, model: mlp, model.hidden: [51,46], loss: mse,
     budget.evaluations: 30000, classes: [deep MLP, smooth loss, 1000 or more parameters]}
  karst_mlp3x24_mae:  # 1,489 parameters
    {data: karst_synthetic, data.station: 6, model: mlp, model.hidden: [24,24,24], loss: mae,
     budget.evaluations: 40000, classes: [deep MLP, non-smooth loss, 1000 or more parameters]}
  karst_mlp3x24_kge:  # 1,489 parameters
    {data: karst_synthetic, data.station: 7, model: mlp, model.hidden: [24,24,24], loss: kge,
     budget.evaluations: 40000, classes: [deep MLP, smooth loss, 1000 or more parameters]}
  karst_mlp2x32_peak:  # 1,441 parameters
    {data: karst_synthetic, data.station: 8, model: mlp, model.hidden: [32,32], loss: peak,
     budget.evaluations: 40000, classes: [deep MLP, smooth loss, 1000 or more parameters]}
  karst_mlp5x10_mse:  # 561 parameters
    {data: karst_synthetic, data.station: 9, model: mlp, model.hidden: [10,10,10,10,10], loss: mse,
     budget.evaluations: 50000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  urban_mlp5x10_peak:  # 591 parameters
    {data: urban_synthetic, data.station: 4, model: mlp, model.hidden: [10,10,10,10,10], loss: peak,
     budget.evaluations: 20000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  urban_mlp5x10_mae:  # 591 parameters
    {data: urban_synthetic, data.station: 5, model: mlp, model.hidden: [10,10,10,10,10], loss: mae,
     budget.evaluations: 20000, classes: [deep MLP, non-smooth loss, 21 to 999 parameters]}
  urban_mlp3x8_mse:  # 265 parameters
    {data: urban_synthetic, data.station: 6, model: mlp, model.hidden: [8,8,8], loss: mse,
     budget.evaluations: 30000, classes: [deep MLP, smooth loss, 21 to 999 parameters]}
  karst_lstm4_mse:  # 245 parameters
    {data: karst_synthetic, data.station: 10, data.lags: 3, model: lstm, model.hidden: [4], loss: mse,
     budget.evaluations: 15000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  karst_lstm4_mae:  # 245 parameters
    {data: karst_synthetic, data.station: 11, data.lags: 3, model: lstm, model.hidden: [4], loss: mae,
     budget.evaluations: 15000, classes: [LSTM, non-smooth loss, 21 to 999 parameters]}
  karst_lstm4_peak:  # 245 parameters
    {data: karst_synthetic, data.station: 12, data.lags: 3, model: lstm, model.hidden: [4], loss: peak,
     budget.evaluations: 15000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  karst_lstm8_mse:  # 617 parameters
    {data: karst_synthetic, data.station: 13, data.lags: 3, model: lstm, model.hidden: [8], loss: mse,
     budget.evaluations: 10000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  karst_lstm8_mae:  # 617 parameters
    {data: karst_synthetic, data.station: 14, data.lags: 3, model: lstm, model.hidden: [8], loss: mae,
     budget.evaluations: 10000, classes: [LSTM, non-smooth loss, 21 to 999 parameters]}
  karst_lstm8_kge:  # 617 parameters
    {data: karst_synthetic, data.station: 15, data.lags: 3, model: lstm, model.hidden: [8], loss: kge,
     budget.evaluations: 10000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  karst_lstm16_mse:  # 1,745 parameters
    {data: karst_synthetic, data.station: 16, data.lags: 3, model: lstm, model.hidden: [16], loss: mse,
     budget.evaluations: 10000, classes: [LSTM, smooth loss, 1000 or more parameters]}
  karst_lstm16_mae:  # 1,745 parameters
    {data: karst_synthetic, data.station: 17, data.lags: 3, model: lstm, model.hidden: [16], loss: mae,
     budget.evaluations: 10000, classes: [LSTM, non-smooth loss, 1000 or more parameters]}
  karst_lstm16_kge:  # 1,745 parameters
    {data: karst_synthetic, data.station: 18, data.lags: 3, model: lstm, model.hidden: [16], loss: kge,
     budget.evaluations: 10000, classes: [LSTM, smooth loss, 1000 or more parameters]}
  river_lstm2_mae:  # 59 parameters
    {data: river_synthetic, data.station: 9, model: lstm, model.hidden: [2], loss: mae,
     budget.evaluations: 3000, classes: [LSTM, non-smooth loss, 21 to 999 parameters]}
  river_lstm4_mse:  # 149 parameters
    {data: river_synthetic, data.station: 10, model: lstm, model.hidden: [4], loss: mse,
     budget.evaluations: 3000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  urban_lstm2_mse:  # 131 parameters
    {data: urban_synthetic, data.station: 7, data.lags: 3, model: lstm, model.hidden: [2], loss: mse,
     budget.evaluations: 3000, classes: [LSTM, smooth loss, 21 to 999 parameters]}
  fulda_gr4j_kge:  # 4 parameters
    {data: fulda, model: gr4j, loss: kge,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_gr4j_mse:  # 4 parameters
    {data: river_synthetic, data.station: 11, model: gr4j, loss: mse,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_gr4j_mae:  # 4 parameters
    {data: river_synthetic, data.station: 12, model: gr4j, loss: mae,
     budget.evaluations: 3000, classes: [conceptual, non-smooth loss, up to 20 parameters]}
  river_gr4j_peak:  # 4 parameters
    {data: river_synthetic, data.station: 13, model: gr4j, loss: peak,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_gr4j_snow_mse:  # 6 parameters
    {data: river_synthetic, data.station: 14, model: gr4j, model.snow: true, loss: mse,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_gr4j_snow_mae:  # 6 parameters
    {data: river_synthetic, data.station: 15, model: gr4j, model.snow: true, loss: mae,
     budget.evaluations: 3000, classes: [conceptual, non-smooth loss, up to 20 parameters]}
  river_gr4j_snow_kge:  # 6 parameters
    {data: river_synthetic, data.station: 16, model: gr4j, model.snow: true, loss: kge,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_gr4j_snow_peak:  # 6 parameters
    {data: river_synthetic, data.station: 17, model: gr4j, model.snow: true, loss: peak,
     budget.evaluations: 3000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_hbv_mse:  # 14 parameters
    {data: river_synthetic, data.station: 18, model: hbv, loss: mse,
     budget.evaluations: 8000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_hbv_mae:  # 14 parameters
    {data: river_synthetic, data.station: 19, model: hbv, loss: mae,
     budget.evaluations: 8000, classes: [conceptual, non-smooth loss, up to 20 parameters]}
  river_hbv_kge:  # 14 parameters
    {data: river_synthetic, data.station: 20, model: hbv, loss: kge,
     budget.evaluations: 8000, classes: [conceptual, smooth loss, up to 20 parameters]}
  river_hbv_peak:  # 14 parameters
    {data: river_synthetic, data.station: 21, model: hbv, loss: peak,
     budget.evaluations: 8000, classes: [conceptual, smooth loss, up to 20 parameters]}
