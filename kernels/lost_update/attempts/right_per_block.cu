// Counts how many pixels fall in each of 8 bins of brightness. One thread does one pixel.
#define BINS 8

extern "C" __global__ void count_pixels(const unsigned char* pixels, int* bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int bin = pixels[i] / (256 / BINS);
    __shared__ int mine[BINS];
    for (int b = threadIdx.x; b < BINS; b += blockDim.x) mine[b] = 0;
    __syncthreads();
    atomicAdd(&mine[bin], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < BINS; b += blockDim.x) atomicAdd(&bins[b], mine[b]);
}
