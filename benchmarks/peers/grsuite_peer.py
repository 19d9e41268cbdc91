"""GR4J through grsuite's public interface. It is GPL, so it is only ever timed."""

import grsuite
import numpy as np
from serving import best_time, serve

CALLS = 3


def answer(case):
    days = np.arange(len(case.rain))
    inputs = grsuite.InputsModel(np.datetime64("1979-01-01") + days, case.rain, case.pet)
    options = grsuite.RunOptions(inputs, "GR4J", days, ind_period_warmup=days[:0])

    def work():
        for parameters in case.sets[:CALLS][::-1]:
            flow = grsuite.run_model_gr4j(inputs, options, parameters)["Qsim"]
        return flow

    seconds, flow = best_time(work, repeats=100)
    return {"alone": seconds / CALLS, "first": float(np.mean((flow - case.flow) ** 2))}


serve(answer)
