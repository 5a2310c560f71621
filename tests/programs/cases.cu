// Each case is a small program, which the first argument names. A comment that begins with a kind
// of finding marks the line that it must name, and gives words of its message. One that begins with
// "note" gives words of a note, where there must be no finding.
#include <atomic>
#include <cassert>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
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
struct Owner {
    int* x = zeros(1);
    ~Owner() { cudaFree(x); } // invalid-call (second_free_in_a_destructor): This call came from line
};
__global__ void borrow(Owner owner) { *owner.x = 1; }
CASE(second_free_in_a_destructor) {
    Owner owner;
    borrow<<<1, 1>>>(owner);
}
CASE(launch_in_a_dead_stream) {
    cudaStream_t stream = apart();
    cudaStreamDestroy(stream);
    speak<<<1, 1, 0, stream>>>(); // crash: the launch of `speak` at line
}
CASE(unchecked_failure) {
    int* x;
    cudaMalloc(&x, size_t(1) << 40); // note: failed with cudaErrorMemoryAllocation
}
CASE(memset_of_a_float) {
    cudaMemset(zeros<float>(4), 1.0f, 16); // note: cannot give floats of 1.0f
}
CASE(memset_of_ints) {
    int* x = zeros(4);
    cudaMemset(x, 1, 16); // note: each int of `x` held 16843009, and not 1
    count<<<1, 1>>>(x);
    cudaFree(x);
}
CASE(memset_of_bytes) { // prints: 0
    int* x = zeros(4);
    cudaMemset(x, 0xFF, 16);
    count<<<1, 1>>>(x);
    printf("%d\n", first_of(x));
}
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

template <class T> T* fresh(int n) {
    T* x;
    cudaMalloc(&x, n * sizeof(T));
    return x;
}
template <class T> __global__ void fill(T* x, T value) { x[threadIdx.x] = value; }
template <class T> std::vector<T> partly_set(int set, int n, T value) {
    std::vector<T> host(n);
    T* x = fresh<T>(n);
    fill<<<1, set>>>(x, value);
    cudaMemcpy(host.data(), x, n * sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(x);
    return host;
}
CASE(unset_flag) {
    bool found;
    cudaMemcpy(&found, fresh<bool>(1), 1, cudaMemcpyDeviceToHost);
    puts(found ? "yes" : "no"); // uninitialized: byte 0 of `x`
}
CASE(unset_short) {
    int sum = 0;
    for (short each : partly_set<short>(5, 6, 1)) sum += each; // uninitialized: byte 10 of `x`
}
CASE(set_bytes_that_look_unset) { // prints: 422
    auto host = partly_set<unsigned char>(1, 8, 0xD3); // as an unset byte there would be
    host[4] = 0xD3;
    printf("%d\n", host[0] + host[4]);
}
CASE(unset_after_copies) {
    std::vector<int> first = partly_set(3, 8, 1), second(first.begin() + 1, first.end());
    second.erase(second.begin());
    printf("%d\n", second[0]);
    printf("%d\n", second[2]); // uninitialized: byte 16 of `x`
}
CASE(unset_is_compared) {
    puts(partly_set(30, 32, 1) == std::vector<int>(32, 1) ? "pass" : "fail"); // uninitialized: byte 120 of
}
CASE(unset_is_printed) {
    printf("%.16s\n", partly_set(5, 16, 'a').data()); // uninitialized: byte 5 of
}
CASE(unset_is_saved) {
    fwrite(partly_set(5, 16, 1.f).data(), 4, 16, tmpfile()); // uninitialized: byte 20 of
}
CASE(only_the_set_part_is_used) { // prints: aaaaaaaaaa aaaaaaaaaaa 1
    auto text = partly_set(11, 32, 'a');
    auto numbers = partly_set(5, 16, 1);
    fwrite(numbers.data(), 4, 5, tmpfile());
    std::string kept(partly_set(11, 32, 'a').data(), 32);
    text[10] = 0;
    printf("%s %.11s %d\n", text.data(), kept.data(), numbers[4]);
}
__global__ void halved(float* x) { x[threadIdx.x] /= 2; } // uninitialized (upload_of_unset): from the host, where nothing had set it
CASE(upload_of_unset) {
    float *host = (float*)malloc(128), *x = fresh<float>(32);
    for (int i = 0; i < 31; i++) host[i] = i;
    cudaMemcpy(x, host, 128, cudaMemcpyHostToDevice);
    halved<<<1, 32>>>(x);
    cudaFree(x);
}
CASE(libraries_fill_fresh_arrays) { // prints: 8
    int *host = new int[4], *x = zeros(4);
    std::istringstream("7") >> host[0];
    sscanf("1", "%d", &host[1]);
    cudaMemcpy(x, host, 16, cudaMemcpyHostToDevice);
    count<<<1, host[1]>>>(x);
    printf("%d\n", first_of(x));
}
CASE(library_fills_an_array_backwards) { // prints: 100000
    int n = 100000, *host = new int[n];
    for (int i = n - 1; i >= 0; i--) sscanf("1", "%d", &host[i]);
    printf("%d\n", std::accumulate(host, host + n, 0));
}
CASE(host_reads_its_fresh_array) {
    int* host = new int[8];
    host[3] += 1; // note: a part of the array from line
}
CASE(library_overruns_a_fresh_array) {
    char text[64] = "far more than the array has room for";
    strcpy((char*)malloc(20), text); // out-of-bounds: outside the array from line
}
CASE(memset_overruns_a_fresh_array) {
    memset(malloc(100), 0, 101); // out-of-bounds: outside the array from line
}

struct Hit { bool ok; float t, normal[2]; };
__device__ Hit last_hit;
__device__ Hit hit_of(int i) {
    Hit hit;
    if ((hit.ok = i % 2)) hit.t = hit.normal[0] = hit.normal[1] = i;
    return hit;
}
__global__ void trace(Hit* hits, float* points) {
    float4 point;
    point.x = 1;
    hits[threadIdx.x] = hit_of(threadIdx.x), ((float4*)points)[threadIdx.x] = point;
    if (threadIdx.x == 0) last_hit = hit_of(0);
}
Hit* traced(std::vector<Hit>& host) {
    Hit* hits = fresh<Hit>(4);
    trace<<<1, 4>>>(hits, fresh<float>(16));
    host.resize(4);
    cudaMemcpy(host.data(), hits, 4 * sizeof(Hit), cudaMemcpyDeviceToHost);
    return hits;
}
CASE(partly_filled_structs) { // prints: 4
    std::vector<Hit> hits;
    float sum = 0;
    traced(hits);
    for (Hit& hit : hits) sum += hit.ok ? hit.t : 0;
    Hit whole = hits[1]; /* whose padding is unset */
    fwrite(&hits[3], sizeof whole, 1, tmpfile());
    printf("%g\n", sum * whole.t);
}
CASE(host_uses_an_unset_member) {
    std::vector<Hit> hits;
    traced(hits);
    printf("%g\n", hits[2].normal[1]); // uninitialized: byte 44 (in `normal[1]`)
}
CASE(host_copies_an_unset_member) {
    std::vector<Hit> hits;
    traced(hits);
    Hit kept = hits[2]; // note: whether the copy's unset members are used
}
__global__ void shade(Hit* hits) { hits[1].t = hits[0].t + 1; } // uninitialized (kernel_uses_an_unset_member): `hits[0].t`
CASE(kernel_uses_an_unset_member) {
    std::vector<Hit> hits;
    shade<<<1, 1>>>(traced(hits));
    cudaDeviceSynchronize();
}
__global__ void pick(float* out) { Hit hit; hit.t = 0; *out = hit.normal[1]; } // uninitialized (unset_member_alone): `hit.normal[1]`
CASE(unset_member_alone) {
    pick<<<1, 1>>>(fresh<float>(1));
    cudaDeviceSynchronize();
}
__global__ void pack(Hit* out) { float t[2]; t[0] = 0; out->t = t[threadIdx.x + 1]; } // uninitialized (unset_element_to_a_member): `t[1]`
CASE(unset_element_to_a_member) {
    pack<<<1, 1>>>(fresh<Hit>(1));
    cudaDeviceSynchronize();
}

// Order.

CASE(registered_memory_is_freed) {
    {
        std::vector<int> host(1024);
        cudaHostRegister(host.data(), 4096, cudaHostRegisterMapped);
        put<<<1, 32>>>(host.data(), 1); // out-of-bounds: after the host had freed it at line
    }
    cudaDeviceSynchronize();
}
void show(void* id) { printf("%d\n", *(int*)id); } // out-of-bounds (callback_outlives_a_variable): gone out of scope
void queue_show() {
    int id = 7;
    cudaLaunchHostFunc(0, show, &id);
}
CASE(callback_outlives_a_variable) {
    queue_show();
    cudaDeviceSynchronize();
}
CASE(clock_with_no_wait) {
    std::chrono::steady_clock::now();
    count<<<1, 1>>>(zeros(1));
    std::chrono::steady_clock::now(); // note: without having waited for the launch of `count`
    cudaDeviceSynchronize();
}
CASE(clock_after_a_wait) { // prints: 1
    int* x = zeros(1);
    clock();
    count<<<1, 1>>>(x);
    printf("%d\n", first_of(x));
    clock();
}
CASE(clock_begins_after_a_warm_up) { // prints: 2
    int* x = zeros(1);
    clock();
    count<<<1, 1>>>(x);
    clock();
    count<<<1, 1>>>(x);
    printf("%d\n", first_of(x));
    clock();
}
CASE(clock_in_a_callback) { // prints: 1
    int* x = zeros(1);
    clock();
    count<<<1, 1>>>(x);
    cudaLaunchHostFunc(0, [](void*) { clock(); }, nullptr);
    printf("%d\n", first_of(x));
}
double seconds() { return clock() / 1e6; }
CASE(clock_ends_one_time_and_begins_another) {
    int* x = zeros(1);
    seconds();
    count<<<1, 1>>>(x);
    seconds(); // note: without having waited for the launch of `count`
    seconds();
    put<<<1, 1>>>(x, 1);
    cudaDeviceSynchronize();
    seconds();
}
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
void prompt() {
    int n;
    printf("n? "), fflush(stdout);
    exit(scanf("%d", &n) == 1 ? n : 0);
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
    if (!strcmp(words[1], "prompt")) prompt();
    if (!strcmp(words[1], "take_long")) take_long(words);
    cases.at(words[1])();
}
