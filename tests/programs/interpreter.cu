// Makes the calls that its input lists, so that one build serves for any number of programs.
#include <cstdio>
#include <cstring>

constexpr int SIZE = 24;
__global__ void reads(const char* x, int step, char* out) { *out = x[threadIdx.x * step] & 0; }
__global__ void writes(char* x, int step) { x[threadIdx.x * step] = 1; }

int main() {
    char *memory[4], *outs, pageable[SIZE] = {}, word[16];
    cudaMalloc(&memory[0], SIZE);
    cudaMalloc(&memory[1], SIZE);
    cudaMallocHost(&memory[2], SIZE);
    cudaMallocManaged(&memory[3], SIZE);
    cudaMalloc(&outs, 1000);
    for (char* each : memory) cudaMemset(each, 0, SIZE);
    cudaStream_t streams[5] = {};
    for (int i = 1; i < 5; i++) cudaStreamCreateWithFlags(&streams[i], i > 2);
    cudaEvent_t events[2];
    for (auto& each : events) cudaEventCreate(&each);
    cudaDeviceSynchronize();
    for (int s, a, at, b, from, count; scanf("%s %d %d %d %d %d %d", word, &s, &a, &at, &b, &from, &count) == 7;) {
        auto is = [&](const char* name) { return !strcmp(word, name); };
        cudaStream_t stream = streams[s];
        char* x = memory[a] + at;
        if (is("reads")) reads<<<1, count, 0, stream>>>(x, b, outs++);
        if (is("writes")) writes<<<1, count, 0, stream>>>(x, b);
        if (is("set")) cudaMemsetAsync(x, 0, count, stream);
        if (is("copy")) cudaMemcpyAsync(x, memory[b] + from, count, cudaMemcpyDefault, stream);
        if (is("upload")) cudaMemcpy(x, pageable, count, cudaMemcpyHostToDevice);
        if (is("download")) cudaMemcpy(pageable, x, count, cudaMemcpyDeviceToHost);
        if (is("record")) cudaEventRecord(events[b], stream);
        if (is("wait")) cudaStreamWaitEvent(stream, events[b]);
        if (is("sync_event")) cudaEventSynchronize(events[b]);
        if (is("sync_stream")) cudaStreamSynchronize(stream);
        if (is("sync")) cudaDeviceSynchronize();
        for (int i = 0; i < count; i++) {
            if (is("host_reads")) pageable[0] = x[i * b];
            if (is("host_writes")) x[i * b] = 1;
        }
    }
    cudaDeviceSynchronize();
}
