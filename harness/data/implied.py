"""The data settings that a conceptual model implies. Imports nothing heavy."""

from dataclasses import replace

from harness.data.settings import DataSettings


def implied(data: DataSettings) -> DataSettings:
    """A simulation turns each step's weather into that step's flow, and never sees the flow."""
    return replace(
        data,
        lead=0,
        lags=1,
        autoregressive=False,
        known=(),
        change=False,
        season=False,
        means=(),
        transform="none" if data.transform == "auto" else data.transform,
        scaling="standard" if data.scaling == "auto" else data.scaling,  # the MSE is near 1 - NSE
    )
