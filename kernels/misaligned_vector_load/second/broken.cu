// Each record is some bytes of tag, then a 32-bit number. Takes the numbers out.
extern "C" __global__ void read_numbers(const unsigned char* records, int* numbers, int tag) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned char* record = records + r * (tag + 4);
    numbers[r] = *(const int*)(record + tag);
}
