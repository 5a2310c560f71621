import numpy as np


def launch(cuda, home_made, with_grid_sync, values, blocks, threads):
    n = values.size
    on_device = cuda.to_device(values)
    out = cuda.zeros(n, np.int32)
    blocks = min(blocks, cuda.resident_blocks(threads))
    cuda.launch(with_grid_sync, blocks, threads, (on_device, out, n))
    return out
