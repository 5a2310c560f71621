// Reached only where the toolkit's own header is not installed.
#error "tensor cores (mma.h, wmma) are not supported by the simulator, and running them on a GPU needs the full CUDA toolkit's headers"
