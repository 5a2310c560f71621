// Finds the brightest pixel's value.
extern "C" __global__ void find_brightest(const unsigned char* pixels, int* brightest) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicMax(brightest, pixels[i]);
}
