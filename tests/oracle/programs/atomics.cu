// Every atomic function, in global and in shared memory.
// 4 blocks of 64

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ unsigned long long wide[4];
    __shared__ float sum;
    if (t < 4) wide[t] = t == 1 ? ~0ull : 0;
    if (t == 0) sum = 0;
    __syncthreads();
    unsigned* u = (unsigned*)ints;
    atomicAdd(&ints[0], a[i]), atomicSub(&ints[1], a[i]), atomicMin(&ints[2], a[i]), atomicMax(&u[3], a[i]);
    atomicInc(&u[4], 99), atomicDec(&u[5], 99), atomicOr(&u[6], 1u << (a[i] & 15)), atomicXor(&u[7], a[i]);
    atomicAnd(&ints[8], a[i]), atomicExch(&ints[9], 5), atomicCAS(&ints[10], 0, 7), atomicAdd_system(&ints[11], 2);
    atomicCAS((unsigned short*)&ints[12] + 1, (unsigned short)0, (unsigned short)3);
    atomicAdd_block(&ints[20 + blockIdx.x], 1), atomicAdd((double*)&ints[30], (double)a[i]);
    atomicAdd(&floats[0], (float)a[i]), atomicExch(&floats[1], 2.5f), atomicAdd(&sum, (float)a[i]);
    atomicAdd(&wide[0], 1ull << 33), atomicMin(&wide[1], a[i]), atomicMax((long long*)&wide[2], a[i]);
    __syncthreads();
    if (t < 4) ints[40 + 4 * blockIdx.x + t] = wide[t] ^ wide[t] >> 32;
    if (t == 0) floats[2 + blockIdx.x] = sum;
}
