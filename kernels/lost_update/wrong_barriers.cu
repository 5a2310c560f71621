// Counts how many pixels fall in each of 8 bins of brightness. One thread does one pixel.
#define BINS 8

extern "C" __global__ void count_pixels(const unsigned char* pixels, int* bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int bin = pixels[i] / (256 / BINS);
    __syncthreads();
    bins[bin] += 1;
    __syncthreads();
}
