// Adds up each row of a matrix, four floats at a time. One thread does one row.
extern "C" __global__ void row_sums(const float* matrix, float* sums, int width) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    const float* row = matrix + r * width;
    float sum = 0;
    int c = 0;

    for (; width % 4 == 0 && c + 4 <= width; c += 4) {
        float4 four = *(const float4*)(row + c);
        sum += four.x + four.y + four.z + four.w;
    }
    for (; c < width; c++) sum += row[c];

    sums[r] = sum;
}
