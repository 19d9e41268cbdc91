"""The toolkit for compiled optimizers and model kernels. Importing it loads numba.

Optimizers need the decorators, the meter and the draws. The kernels of models need the rest.
"""

from harness.compiled.draws import (
    Stream,
    below,
    bits_at,
    fraction,
    next_chosen,
    normal,
    reserve,
    shuffle,
    stream_from,
    uniform,
)
from harness.compiled.elementary import exp, log
from harness.compiled.evaluator import Kernels
from harness.compiled.jit import address_of, inline, kernel, routine, spliced
from harness.compiled.lanes import (
    fits_one_vector,
    parameter,
    put_flow,
    scratch_row,
    simulate_one,
    steps_of,
    weather,
)
from harness.compiled.linear import (
    copy,
    dot,
    multiply,
    padded,
    read,
    read_first,
    row_dots,
    transpose,
    write,
    write_first,
)
from harness.compiled.memory import (
    Struct,
    address,
    aligned,
    caller,
    floats,
    integers,
    prefetch,
    record,
    start_of,
    structure,
)
from harness.compiled.meter import (
    gradient,
    loss,
    losses,
    losses_below,
    losses_until,
    progress,
    recommend,
    running,
)
from harness.compiled.scorer import to_cotangents
from harness.compiled.tiles import (
    LANES,
    WIDE,
    add_row_products,
    at_least,
    at_most,
    height,
    load,
    select,
    spread,
    sqrt,
    store,
    sum_of,
    where_positive,
    zero_below,
    zeros,
)
