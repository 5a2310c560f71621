// Bit fields, unions, padded and nested structs, and pointers into local arrays.
// 1 block of 64
struct Flags { unsigned low : 3, unused : 6, high : 9; };
struct Padded { char tag; double value; short count; };
union Word { float number; unsigned char bytes[4]; };
struct Empty {};
__device__ Padded make(char tag, double value, Empty) { Padded p; p.tag = tag; p.value = value; p.count = tag * 3; return p; }
__device__ int pick(Padded p, int which) { return ((char*)&p)[which & 1 ? 16 : 0]; }

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ Padded row[64];
    Flags flags;
    flags.low = a[i], flags.high = a[i] >> 2;
    Word word{x[i]};
    row[i] = make(a[i], x[i], Empty());
    __syncthreads();
    Padded copy = row[63 - i];
    int first[3] = {a[i], 2, 3}, second[3] = {4, i, 6}, sum = 0;
    for (int each : first) sum += each;
    for (int* p = second; p != second + 3; p++) sum += *p;
    char text[8];
    memset(text, 1, 8);
    memcpy(text + 1, a + i, i & 3);
    ints[i] = flags.low + flags.high + word.bytes[i & 3] + pick(copy, i) + copy.count + sum + text[2];
    floats[i] = copy.value;
}
