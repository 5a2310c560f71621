// Each case is a small program, which the first argument names. A comment that begins with a kind
// of finding marks the line that it must name, and gives words of its message.
#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

std::map<std::string, void (*)()> cases;
#define CASE(name) void name(); bool has_##name = (cases[#name] = name); void name()

template <class T = int> T* zeros(int n) {
    T* x;
    cudaMalloc(&x, n * sizeof(T));
    cudaMemset(x, 0, n * sizeof(T));
    cudaDeviceSynchronize();
    return x;
}
int first_of(const int* x) {
    int value = -1;
    cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}
cudaStream_t apart() {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}
__global__ void put(int* x, int value) { x[threadIdx.x] = value; }
__global__ void put_every_other(int* x) { x[2 * threadIdx.x] = 1; }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void count(int* x) { atomicAdd(x, 1); }
__global__ void speak() { printf("from the device\n"); }

// Sizes and sides.

__global__ void doubled(int* x) { x[threadIdx.x] *= 2; } // uninitialized (short_upload): set only the first 64: is `sizeof` missing?
CASE(short_upload) {
    int host[64] = {}, *x;
    cudaMalloc((void**)&x, sizeof host);
    cudaMemcpy(x, host, 64, cudaMemcpyHostToDevice);
    doubled<<<1, 64>>>(x);
    cudaFree(x);
}
CASE(short_allocation) {
    int host[64] = {}, *x;
    cudaMalloc(&x, 64);
    cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice); // out-of-bounds: 256 bytes to `x`, which has 64 bytes from cudaMalloc
}
__global__ void below(float* x, int n) { if (threadIdx.x < n) x[threadIdx.x] = 1; } // out-of-bounds (kernel_past_allocation): is `sizeof` missing?
CASE(kernel_past_allocation) {
    float* x;
    cudaMalloc(&x, 64);
    below<<<1, 64>>>(x, 64);
    cudaFree(x);
}
CASE(stack_overrun) {
    int host[7], *x = zeros(8);
    cudaMemcpy(host, x, 32, cudaMemcpyDeviceToHost); // out-of-bounds: wrote 32 bytes to the host's array, which has only 28
}
CASE(vector_overread) {
    std::vector<int> host(7);
    cudaMemcpy(zeros(8), host.data(), 32, cudaMemcpyHostToDevice); // out-of-bounds: read 32 bytes from the host's array from line
}
CASE(swapped_sides) {
    int host = 0, *x = zeros(1);
    cudaMemcpy(&host, x, 4, cudaMemcpyHostToDevice); // invalid-call: are the two swapped
}
template <class T> void free_twice(T* x) {
    cudaFree(x);
    cudaFree(x); // invalid-call (second_free): had freed
}
CASE(second_free) { free_twice(zeros(1)); }
CASE(wrong_free) {
    int* x;
    cudaMallocHost(&x, 4);
    cudaFree(x); // invalid-call: needs cudaFreeHost
}
__global__ void late(int* x) { *x = 1; } // out-of-bounds (kernel_after_free): which cudaFree at line
CASE(kernel_after_free) {
    int* x = zeros(1);
    cudaFree(x);
    late<<<1, 1>>>(x);
    cudaDeviceSynchronize();
}
__global__ void reach(int* x) { *x = 1; } // out-of-bounds (host_pointer): `x` points to the host's memory
CASE(host_pointer) {
    int host = 0;
    reach<<<1, 1>>>(&host);
    cudaDeviceSynchronize();
}
CASE(refused_launch) {
    put<<<1, 2000>>>(zeros(2000), 1); // invalid-launch: must be from 1 to 1,024
    cudaGetLastError();
}
CASE(pointer_for_address) {
    int* x = nullptr;
    cudaMalloc((void**)x, 4); // invalid-call: Is `&` missing?
}

__global__ void scale(float* x, float by, int n) { *x = by * n; }
CASE(double_in_a_table) {
    float* x = zeros<float>(1);
    double unused = 1, by = 2;
    int n = 3;
    void* table[] = {&x, &by, &n};
    cudaLaunchKernel((void*)scale, 1, 1, table); // invalid-launch: `float by` from `double by`
    cudaFree(x);
}
CASE(members_in_a_table) { // prints: 6
    struct { float by, other; } factors = {2, 0};
    size_t n = 3;
    float *x = zeros<float>(1), result;
    void* table[] = {&x, &factors.by, &n};
    cudaLaunchKernel((void*)scale, 1, 1, table);
    cudaMemcpy(&result, x, 4, cudaMemcpyDeviceToHost);
    printf("%g\n", result);
}

// Unset memory.

CASE(grid_too_small) {
    int host[33], *x, sum = 0;
    cudaMalloc(&x, sizeof host);
    put<<<1, 32>>>(x, 1);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
    for (int each : host) sum += each; // uninitialized: byte 128 of `x`
    printf("%d\n", sum);
}
__global__ void add_to(int* sum) { atomicAdd(sum, 1); } // uninitialized (managed_is_unset): before anything had set it
CASE(managed_is_unset) {
    int* sum;
    cudaMallocManaged(&sum, 4);
    add_to<<<1, 4>>>(sum);
    cudaFree(sum);
}
CASE(unset_is_only_copied) { // prints: 5
    int host[32], *a, *b, *c;
    for (int** each : {&a, &b, &c}) cudaMalloc(each, sizeof host);
    put<<<1, 3>>>(a, 5);
    copy<<<1, 32>>>(b, a);
    cudaMemcpy(c, b, sizeof host, cudaMemcpyDeviceToDevice);
    cudaMemcpy(host, c, sizeof host, cudaMemcpyDeviceToHost);
    std::vector<int> kept(host, host + 32);
    for (int i = 3; i < 32; i++) host[i] = 0;
    printf("%d\n", host[2] + host[3] + host[31]);
}
__global__ void use(const int* x, int* out) { *out = x[5] + 1; } // uninitialized (unset_stays_unset): `x[5]`
CASE(unset_stays_unset) {
    int *a, *b = zeros(8);
    cudaMalloc(&a, 32);
    copy<<<1, 8>>>(b, a);
    use<<<1, 1>>>(b, zeros(1));
    cudaDeviceSynchronize();
}

// Order.

CASE(upload_may_not_have_arrived) {
    int host = 1, *x = zeros(1);
    cudaMemcpy(x, &host, 4, cudaMemcpyHostToDevice);
    count<<<1, 1, 0, apart()>>>(x); // race: may return before its bytes have arrived
    cudaDeviceSynchronize();
}
CASE(pinned_source_reused) {
    int *host, *x = zeros(4);
    cudaMallocHost(&host, 16);
    memset(host, 0, 16);
    cudaMemcpyAsync(x, host, 16, cudaMemcpyHostToDevice, apart());
    memset(host + 3, 1, 4); // race: both touch byte 12
    cudaDeviceSynchronize();
}
CASE(library_reads_too_early) {
    int *host, *x = zeros(4);
    cudaMallocHost(&host, 16);
    cudaMemcpyAsync(host, x, 16, cudaMemcpyDeviceToHost);
    printf("%d\n", std::accumulate(host, host + 4, 0)); // race: the host
    cudaDeviceSynchronize();
}
CASE(neighbours_do_not_race) { // prints: 1 2 2
    int *x, *total = zeros(1);
    cudaMallocManaged(&x, 64 * sizeof(int));
    put_every_other<<<1, 32, 0, apart()>>>(x);
    for (int i = 1; i < 64; i += 2) x[i] = 2;
    for (int i = 0; i < 2; i++) count<<<1, 1, 0, apart()>>>(total);
    cudaDeviceSynchronize();
    printf("%d %d %d\n", x[62], x[63], first_of(total));
}
void raise_flag(void* flag) { *(std::atomic<bool>*)flag = true; }
CASE(host_waits_for_its_callback) { // prints: 4
    int *host, *x = zeros(1);
    std::atomic<bool> is_done{};
    cudaMallocHost(&host, 4);
    put<<<1, 1>>>(x, 4);
    cudaMemcpyAsync(host, x, 4, cudaMemcpyDeviceToHost);
    cudaLaunchHostFunc(0, raise_flag, &is_done);
    while (!is_done) usleep(100);
    printf("%d\n", *host);
}
CASE(host_polls_mapped_memory) { // prints: 6
    int* flag;
    cudaHostAlloc(&flag, 4, cudaHostAllocMapped);
    *flag = 0;
    put<<<1, 1>>>(flag, 6);
    while (!*(volatile int*)flag) {}
    printf("%d\n", *flag);
}
CASE(host_polls_a_stream) { // prints: 7
    int* x;
    cudaMallocManaged(&x, 4);
    put<<<1, 1>>>(x, 7);
    while (cudaStreamQuery(0) == cudaErrorNotReady) {}
    printf("%d\n", *x);
}
CASE(threads_share_the_device) { // prints: 0 1 2 3
    int results[4];
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([&, t] {
            int* x = zeros(1);
            put<<<1, 1, 0, cudaStreamPerThread>>>(x, t);
            results[t] = first_of(x);
        });
    for (auto& each : threads) each.join();
    printf("%d %d %d %d\n", results[0], results[1], results[2], results[3]);
}
CASE(no_wait_at_the_end) {
    speak<<<1, 1>>>(); // unfinished: without waiting for the launch of `speak`
}

CASE(no_wait_before_a_sudden_end) {
    speak<<<1, 1>>>(); // unfinished: without waiting
    _exit(0);
}

// Pointers inside other things.

struct Node { int value; Node* next; };
__global__ void walk(Node* node, int* sum) { for (; node; node = node->next) *sum += node->value++; }
CASE(managed_list) { // prints: 10 5
    Node* head = nullptr;
    for (int i = 0; i < 5; i++) {
        Node* node;
        i % 2 ? cudaMallocManaged(&node, sizeof(Node)) : cudaMallocHost(&node, sizeof(Node));
        *node = {i, head}, head = node;
    }
    int* sum = zeros(1);
    walk<<<1, 1>>>(head, sum);
    cudaDeviceSynchronize();
    printf("%d %d\n", first_of(sum), head->value);
}
struct View { int size; int* data; };
__global__ void clash(View view) { view.data[0] = threadIdx.x; } // race (race_through_a_struct): No barrier
CASE(race_through_a_struct) {
    clash<<<1, 64>>>(View{1, zeros(1)});
    cudaDeviceSynchronize();
}
__global__ void clash_in(int** rows) { rows[1][0] = threadIdx.x; } // race (race_through_a_table): No barrier
CASE(race_through_a_table) {
    int *rows[] = {zeros(1), zeros(1)}, **table = zeros<int*>(2);
    cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice);
    clash_in<<<1, 64>>>(table);
    cudaDeviceSynchronize();
}
__managed__ int shared_count = 3;
__global__ void count_shared() { atomicAdd(&shared_count, 1); }
CASE(managed_variable) { // prints: 13
    shared_count *= 2;
    count_shared<<<1, 4>>>();
    count<<<1, 3>>>(&shared_count);
    cudaDeviceSynchronize();
    printf("%d\n", shared_count);
}
CASE(registered_vector) { // prints: 0 9
    std::vector<int> host(9);
    cudaHostRegister(host.data() + 1, 32, cudaHostRegisterMapped);
    put<<<1, 8>>>(host.data() + 1, 9);
    cudaHostUnregister(host.data() + 1);
    printf("%d %d\n", host[0], host[8]);
}
__device__ int negated(int x) { return -x; }
__device__ int (*chosen)(int) = negated;
__global__ void apply(int (*function)(int), int* x) { *x = function(8); }
CASE(function_pointer) { // prints: -8
    int (*function)(int), *x = zeros(1);
    cudaMemcpyFromSymbol(&function, chosen, sizeof function);
    apply<<<1, 1>>>(function, x);
    printf("%d\n", first_of(x));
}
struct Shape { __device__ virtual int sides() = 0; };
struct Square : Shape { __device__ int sides() override { return 4; } };
__global__ void make(Shape** shape) { *shape = new Square; }
__global__ void ask(Shape** shape, int* x) { *x = (*shape)->sides(); delete *shape; }
CASE(object_from_another_kernel) { // prints: 4
    Shape** shape = zeros<Shape*>(1);
    int* x = zeros(1);
    make<<<1, 1>>>(shape);
    ask<<<1, 1>>>(shape, x);
    printf("%d\n", first_of(x));
}
CASE(many_allocations) { // prints: 4499
    int value = 0;
    for (int i = 0; i < 4500; i++) {
        int* x;
        cudaMalloc(&x, 4 + i % 3 * 1000);
        if (i % 500 == 499) put<<<1, 1>>>(x, i), value = first_of(x);
        cudaFree(x);
    }
    printf("%d\n", value);
}

CASE(huge_and_hardly_touched) { // prints: 3
    int* x;
    cudaMalloc(&x, size_t(6) << 30);
    put<<<1, 32>>>(x + (1 << 30), 3);
    printf("%d\n", first_of(x + (1 << 30)));
}

// The host by itself.

CASE(host_reads_the_device) {
    int* x = zeros(1);
    printf("%d\n", *x); // crash: which is in the device's memory
}
CASE(library_reads_the_device) {
    char host[4000];
    memcpy(host, zeros(1000), sizeof host); // crash: which is in the device's memory
}
CASE(free_of_the_device) {
    free(zeros(1)); // crash: cudaFree frees it
}
CASE(host_after_free) {
    int* x;
    cudaMallocManaged(&x, 4);
    cudaFree(x);
    *x = 1; // crash: had freed
}
CASE(host_past_pinned) {
    int* x;
    cudaMallocHost(&x, 12);
    for (int i = 0; i <= 3; i++) x[i] = 1; // out-of-bounds: byte 12 of `x`
}
CASE(host_past_heap) {
    int* x = new int[3];
    for (int i = 0; i <= 3; i++) x[i] = 1; // out-of-bounds: outside the array from line
}
CASE(null_pointer) {
    int* volatile x = nullptr;
    *x = 1; // crash: a null pointer
}
CASE(huge_local_array) { // crash: its stack is full
    volatile float x[1 << 22];
    x[0] = 1;
}
CASE(uncaught) {
    throw std::runtime_error("no"); // crash: aborted
}
CASE(leaves_early) { // prints: bye
    printf("bye");
    exit(0);
}

// These do not end by themselves.

CASE(spins) {
    for (volatile int i = 0;; i++) {} // timeout: with no call of CUDA
}
CASE(sleeps) {
    pause(); // timeout: slept or waited
}
CASE(prints_on) {
    while (true) puts("and again, and again, and again, and again, and again"); // timeout: had printed
}
CASE(calls_on) {
    while (true) cudaDeviceSynchronize(); // timeout: calls of CUDA, and went on
}

// For tests of their own.

void echo(int count, char** words) {
    std::string line;
    for (int i = 2; i < count; i++) std::cout << "[" << words[i] << "]";
    while (std::getline(std::cin, line)) std::cout << "<" << line << ">";
    std::cerr << "!";
    exit(count);
}
__global__ void long_and_wrong(int* x) {
    for (int i = 0; i < 20000; i++) x[threadIdx.x] += blockIdx.x;
}
void take_long(char** words) {
    if (!fork()) pause();
    int* x = zeros(256);
    cudaFree(x + 1);
    fclose(fopen(words[2], "w"));
    long_and_wrong<<<100000, 256>>>(x);
    cudaDeviceSynchronize();
}

int main(int count, char** words) {
    if (!strcmp(words[1], "echo")) echo(count, words);
    if (!strcmp(words[1], "take_long")) take_long(words);
    cases.at(words[1])();
}
