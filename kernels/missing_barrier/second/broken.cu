// Scales each block's values by a factor that thread 0 looks up once for the whole block.
extern "C" __global__ void scale_blocks(const float* x, const float* factors, float* y) {
    __shared__ float factor;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float mine = x[i];
    __syncthreads();

    if (threadIdx.x == 0) factor = factors[blockIdx.x];
    y[i] = factor * mine;
}
