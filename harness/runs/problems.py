"""Which runs solved the same problem, so that their training losses may be compared."""

import re

from harness.records import Record
from harness.runs.identity import CORE, digest

_POSING = ("model.", "loss.", "budget.")


def problem_key(record: Record) -> str:
    """A name that runs share if they have the same samples, model, loss, box and budget.

    It ends in a digest of all these, and is empty for a run that had no optimizer.
    """
    if not record.optimizer:
        return ""
    settings = {key: value for key, value in record.settings.items() if key.startswith(_POSING)}
    posing = (CORE, "the model ", "the loss ")
    code = sorted(value for owner, value in record.code.items() if owner.startswith(posing))
    identity = [record.data_digest, record.model, record.loss, settings, code]
    words = [record.data[:40], record.problem or f"{record.model}-{record.loss}"]
    if record.fold:
        words.append(f"fold{record.fold}")
    return re.sub(r"[^\w-]+", "_", "-".join([*words, digest(identity)[:6]]))
