# The harmony search paper's tables. TableLayout in harness/report/text/papers.py describes the keys.
experiments:
  mlphs: &errors
    - name: mlphs_table_2
      title: Harmony search paper, Table 2
      heading: Optimizer
      methods_in: columns
      name_by: optimizer
      names: &optimizers
        sgd: SGD
        rmsprop: RMSprop
        adagrad: Adagrad
        adadelta: AdaDelta
        adam: Adam
        nadam: Nadam
        rcga_paper: RCGA (as published)
        rcga: RCGA
        hs_paper: HS (as published)
        hs: HS
      scores:
        RMSE: test_rmse
        MAE: test_mae
        R² (variance ratio): test_variance_ratio
      note: "Medians over seeds. The paper's R² is a ratio of variances: 1 is ideal, and it can be larger."
    - name: mlphs_peaks
      title: Harmony search paper, errors at the peak
      heading: Optimizer
      methods_in: columns
      name_by: optimizer
      names: *optimizers
      scores:
        Absolute peak error: absolute test_peak_error
        Absolute peak height error: absolute test_peak_height_error
        Absolute peak timing (steps): absolute test_peak_timing
      note: Medians over seeds. The peak error is the paper's, at the time of the observed peak.
  mlphs_fair: *errors
  timing:
    - &times
      name: timing_table_3
      title: Harmony search paper, Table 3 (time by number of nodes)
      where: {depth: 1}
      heading: Number of nodes
      name_by: optimizer
      names: *optimizers
      milliseconds_by: width
      note: Mean training time over seeds, in milliseconds.
    - <<: *times
      name: timing_table_4
      title: Harmony search paper, Table 4 (time by number of hidden layers)
      where: {width: 3}
      heading: Number of hidden layers
      milliseconds_by: depth
