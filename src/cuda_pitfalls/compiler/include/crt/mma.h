// Reached only where the toolkit's own header is not installed.
#error "wmma needs NVIDIA's header crt/mma.h, which was not found. Next: pip install nvidia-cuda-nvcc-cu12"
