"""Sums a tensor over all ranks, in the framework that the argument names."""

import sys

if sys.argv[1] == "pytorch":
    import horovod.torch as hvd
    from torch import tensor
else:
    import horovod.tensorflow as hvd
    from tensorflow import constant as tensor

hvd.init()
total = hvd.allreduce(tensor([1.0, 2.0]) * (hvd.rank() + 1), op=hvd.Sum)
if hvd.rank() == 0:
    print(f"{hvd.size()} ranks: {total.numpy().tolist()}")
