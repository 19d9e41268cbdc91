# The karst spring paper's tables. TableLayout in harness/report/text/papers.py describes the keys.
experiments:
  karst:
    - &errors
      name: karst_table_1
      title: Karst spring paper, Table 1 (MLP)
      where: {model: mlp}
      heading: Structure
      name_by: structure
      scores:
        Training MSE: train_mse_scaled
        Training MAE: train_mae_scaled
        Training RMSE: train_rmse_scaled
        Testing MSE: test_mse_scaled
        Testing MAE: test_mae_scaled
        Testing RMSE: test_rmse_scaled
      note: Errors on scaled values. Medians over seeds.
    - <<: *errors
      name: karst_table_2
      title: Karst spring paper, Table 2 (LSTM)
      where: {model: lstm}
    - <<: *errors
      name: karst_table_3
      title: Karst spring paper, Table 3 (SVR)
      where: {model: svr}
      name_by: model.kernel
      names: {linear: Linear, poly: Polynomial, rbf: RBF, sigmoid: Sigmoid}
