import cupy as cp
import numpy as np


def show(x):
    print(x.dtype, x.shape, x.strides, x.flags.c_contiguous, x.flags.f_contiguous, x.tolist())


m = cp.arange(12, dtype=cp.float32).reshape(3, 4)
f = cp.asfortranarray(m)
for each in (m.T, m[::-1, 1::2], m[1], m[1, 2], m[None, :, 0], f, m.view(cp.int32)[0, :1]):
    show(each)
for each in (f * 2, f + m, m.T + 1, f.copy(), cp.copy(f), f.astype("i"), m[:, ::2].astype("d")):
    show(each)
for each in (cp.zeros_like(f), cp.array(f), cp.asarray(np.ones((2, 3), order="F")), f.ravel()):
    show(each)
for each in (m.sum(), m.max(axis=0), m.argmax(), (m > 4).sum(), m @ m.T, cp.sqrt(m[1, :1])):
    show(each)
for each in (m[m > 8], m[[2, 0]], m[0][cp.array([5, -1])], cp.where(m[0] > 1, m[1], 0)):
    show(each)
for each in (cp.full(2, 7), cp.array([1.5, 2]), cp.linspace(0, 1, 3), cp.eye(2), cp.ones(1, bool)):
    show(each)
for each in (cp.concatenate([m[0], m[2]]), cp.cumsum(m[0]), cp.sort(-m[0]), np.add(m[0], 1)):
    show(each)
show(cp.broadcast_to(m[0], (2, 4)))
show(cp.arange(3, dtype=cp.int32) / 2)
show(cp.arange(3, dtype=cp.int32) * np.float32(2))
show(cp.zeros(0))
print(m, repr(m[0]), f"{m[1, 1]:.2f}", len(m), float(m.mean()), [int(v) for v in m[0]])
print(f.get().flags.c_contiguous, cp.asnumpy(f, order="A").flags.f_contiguous, type(m.get()))
print(m[1:].data.ptr - m.data.ptr, m[1:].base is m.base, m.nbytes, cp.asarray(m) is m)
print(cp.allclose(m, f), cp.array_equal(m, m + 1), type(np.sum(m)) is cp.ndarray)

row = m[1]
row += 100
m[:, 0] = cp.array([7, 8, 9])
m[m > 105] = -1
m[2, 1:3].fill(0.5)
cp.multiply(m[0], 2, out=m[0])
f.set(np.ones((3, 4), np.float32, order="F"))
cp.copyto(f[0], m[2])
print(m.tolist(), f.tolist())

for mistake in (
    lambda: m + np.ones(4),
    lambda: np.asarray(m),
    lambda: cp.sqrt(np.ones(4)),
    lambda: cp.ones(3) + cp.ones(4),
    lambda: m[3],
    lambda: m.reshape(5),
    lambda: m.set(np.ones((3, 4))),
    lambda: m.set(np.ones(3, np.float32)),
    lambda: m[:, 0].set(np.ones(3, np.float32)),
    lambda: m.__setitem__(0, np.ones(4, np.float32)),
    lambda: m.__setitem__(0, [1, 2, 3, 4]),
    lambda: cp.array(["a"]),
    lambda: cp.zeros(-1),
    lambda: cp.empty(2**40, cp.uint8),
    lambda: bool(m),
    lambda: cp.arange(3).__iadd__(0.5),
):
    try:
        mistake()
        print("no error")
    except Exception as error:
        print(type(error).__name__)
