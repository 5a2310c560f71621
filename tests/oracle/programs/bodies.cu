// Forces between bodies, tile by tile, with constants.
// 2 blocks of 64
namespace physics {
__constant__ float softening[2] = {0.1f, 0.2f};
static __device__ const float masses[3] = {1, 2, 5};
}

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    __shared__ float2 tile[64];
    float2 me = ((const float2*)x)[i], force = {0, 0};
    for (int start = 0; start < 128; start += 64) {
        tile[t] = ((const float2*)x)[start + t];
        __syncthreads();
        for (int k = 0; k < 64; k++) {
            float dx = tile[k].x - me.x, dy = tile[k].y - me.y;
            float near = rsqrtf(dx * dx + dy * dy + physics::softening[k & 1]);
            float pull = physics::masses[k % 3] * near * near * near;
            force.x += dx * pull, force.y += dy * pull;
        }
        __syncthreads();
    }
    ((float2*)floats)[i] = force;
}
