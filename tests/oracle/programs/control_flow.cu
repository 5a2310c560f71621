// A dense switch with fall-through, goto into a loop, and nested break and continue.
// 2 blocks of 50

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int v = a[i], k = 0;
    switch (v & 15) {
        case 0: v += 3; break;
        case 1: v *= 2; [[fallthrough]];
        case 2: v -= 7; break;
        case 3: case 4: v ^= 21; break;
        case 5: return;
        case 6: v /= 3; break;
        case 7: v %= 5; break;
        case 9: v >>= 2; break;
        default: v = -v;
    }
    if (v & 1) goto inside;
    for (; k < 5; k++) {
        v += k;
    inside:
        v = v * 3 + 1;
    }
    for (int row = 0; row < 6; row++) {
        if (row == (i & 7)) continue;
        int col = 0;
        do {
            if ((v + col) % 7 == 0) break;
            v += row * col;
        } while (++col < row);
    }
    ints[i] = v;
}
