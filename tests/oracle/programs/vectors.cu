// Vector types of every width, loaded and stored whole.
// 1 block of 64
#include <cuComplex.h>

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ double2 pairs[64];
    int4 four = ((const int4*)a)[i];
    uchar4 bytes = ((const uchar4*)a)[i];
    char2 signs = ((const char2*)a)[i];
    short4 shorts = ((const short4*)a)[i];
    float3 point = ((const float3*)x)[i];
    pairs[i] = make_double2(point.x, point.z);
    __syncthreads();
    ((int4*)ints)[i] = make_int4(four.w, bytes.y + signs.x, shorts.z, four.x);
    ((uchar4*)ints)[256 + i] = make_uchar4(bytes.w, bytes.z, i, bytes.x);
    cuFloatComplex z = cuCdivf(((const float2*)x)[i], make_cuFloatComplex(1, 2));
    ((float4*)floats)[i] = make_float4(pairs[63 - i].y, point.y, z.x, cuCabsf(z));
}
