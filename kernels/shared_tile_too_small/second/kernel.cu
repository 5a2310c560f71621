// Multiplies each value's square by the value at the other end of its block's piece.
extern "C" __global__ void dot_mirrored(const float* values, float* out) {
    extern __shared__ float room[];
    float* plain = room;
    float* squares = room + blockDim.x;
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + t;

    plain[t] = values[i];
    squares[t] = values[i] * values[i];
    __syncthreads();
    out[i] = squares[t] * plain[blockDim.x - 1 - t];
}
