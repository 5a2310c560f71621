// Streams, events, host functions, and when a kernel's printf appears.
#include "probe.cuh"

#include <atomic>
#include <thread>

__global__ void store(int* to, int value) { *to = value; }
__global__ void speak() { printf("the kernel speaks\n"); }

cudaStream_t stream;
cudaEvent_t event;
unsigned flags;
int priority, *device, *pinned;
float time_taken;

void streams() {
    topic("making streams");
    int least, greatest;
    PROBE(cudaDeviceGetStreamPriorityRange(out(least), out(greatest))).SEE(least).SEE(greatest);
    PROBE(cudaDeviceGetStreamPriorityRange(nullptr, nullptr));
    PROBE(cudaStreamCreate(out(stream))).SEE(stream);
    PROBE(cudaStreamDestroy(stream));
    PROBE(cudaStreamCreate(nullptr));
    PROBE(cudaStreamCreateWithFlags(nullptr, 0));
    for (unsigned given : {0, 1, 2, 0x100})
        PROBE(cudaStreamCreateWithFlags(out(stream), given)).SEE(given).SEE(stream);
    PROBE(cudaStreamCreateWithPriority(out(stream), 2, 0)).SEE(stream);
    for (int given : {-100, -5, -1, 0, 1}) {
        PROBE(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, given)).SEE(given);
        PROBE(cudaStreamGetPriority(stream, out(priority))).SEE(priority);
    }
    PROBE(cudaStreamGetPriority(stream, nullptr));
    PROBE(cudaStreamGetFlags(stream, nullptr));
    PROBE(cudaStreamGetId(stream, nullptr));
    PROBE(cudaStreamIsCapturing(stream, nullptr));

    unsigned long long id, null_id;
    cudaStreamGetId(0, &null_id);
    const struct { const char* name; cudaStream_t stream; } kinds[] = {
        {"stream 0", 0},
        {"cudaStreamLegacy", cudaStreamLegacy},
        {"cudaStreamPerThread", cudaStreamPerThread},
        {"a blocking stream", new_stream()},
        {"a non-blocking stream", new_stream(cudaStreamNonBlocking)}};
    for (auto [name, stream] : kinds) {
        topic(name);
        cudaStreamCaptureStatus capture;
        int card;
        PROBE(cudaStreamGetFlags(stream, out(flags))).SEE(flags);
        PROBE(cudaStreamGetPriority(stream, out(priority))).SEE(priority);
        PROBE(cudaStreamGetDevice(stream, out(card))).SEE(card);
        PROBE(cudaStreamGetId(stream, &id)).SEE(id == null_id);
        PROBE(cudaStreamIsCapturing(stream, out(capture))).SEE(capture);
        store<<<1, 1, 0, stream>>>(pinned, *pinned + 1);
        PROBE(cudaStreamSynchronize(stream)).SEE(*pinned);
        PROBE(cudaStreamQuery(stream));
        PROBE(cudaStreamDestroy(stream));
    }
    topic("a stream that is destroyed with work in it");
    stream = new_stream();
    store<<<1, 1, 0, stream>>>(device, 9);
    PROBE(cudaStreamDestroy(stream)).SEE(value_at(device));
}

void events() {
    topic("making events");
    PROBE(cudaEventCreate(out(event))).SEE(event);
    PROBE(cudaEventDestroy(event));
    PROBE(cudaEventCreate(nullptr));
    for (unsigned given : {0, 1, 2, 3, 4, 6, 7, 8, 0x100})
        PROBE(cudaEventCreateWithFlags(out(event), given)).SEE(given).SEE(event);

    topic("events");
    stream = new_stream();
    cudaEvent_t start = new_event(), stop = new_event(cudaEventBlockingSync), never = new_event(),
                untimed = new_event(cudaEventDisableTiming);
    PROBE(cudaEventQuery(never));
    PROBE(cudaEventSynchronize(never));
    PROBE(cudaStreamWaitEvent(stream, never));
    PROBE(cudaEventElapsedTime(out(time_taken), never, never)).SEE(*(int*)&time_taken);
    PROBE(cudaEventElapsedTime(&time_taken, untimed, never));
    PROBE(cudaEventRecord(start));
    store<<<1, 1>>>(pinned, 11);
    PROBE(cudaEventRecord(untimed, stream));
    PROBE(cudaEventRecord(stop, stream));
    PROBE(cudaEventSynchronize(stop)).SEE(*pinned);
    PROBE(cudaEventQuery(start));
    PROBE(cudaEventQuery(untimed));
    PROBE(cudaEventElapsedTime(&time_taken, start, stop)).SEE(time_taken > 0);
    PROBE(cudaEventElapsedTime(&time_taken, stop, start)).SEE(time_taken < 0);
    PROBE(cudaEventElapsedTime(&time_taken, start, start)).SEE(time_taken == 0);
    PROBE(cudaEventElapsedTime(out(time_taken), start, untimed)).SEE(*(int*)&time_taken);
    PROBE(cudaEventElapsedTime(&time_taken, untimed, stop));
    PROBE(cudaEventElapsedTime(&time_taken, start, never));
    PROBE(cudaEventElapsedTime(&time_taken, never, stop));
    PROBE(cudaEventElapsedTime(&time_taken, start, nullptr));
    PROBE(cudaEventElapsedTime(nullptr, start, stop));
    for (unsigned given : {0, 1, 2}) {
        PROBE(cudaStreamWaitEvent(stream, start, given)).SEE(given);
        PROBE(cudaEventRecordWithFlags(start, stream, given)).SEE(given);
    }
    PROBE(cudaEventRecord(nullptr));
    PROBE(cudaEventQuery(nullptr));
    PROBE(cudaEventSynchronize(nullptr));
    PROBE(cudaStreamWaitEvent(stream, nullptr));
    PROBE(cudaEventDestroy(nullptr));
    PROBE(cudaEventRecord(stop, stream));
    PROBE(cudaStreamWaitEvent(0, stop));
    PROBE(cudaEventDestroy(stop));
    PROBE(cudaStreamDestroy(stream));
    PROBE(cudaEventSynchronize(start));
    PROBE(cudaDeviceSynchronize());
}

void host_functions() {
    topic("host functions");
    stream = new_stream();
    static int seen;
    static std::thread::id caller;
    static cudaStream_t passed;
    static cudaError_t status;
    cudaHostFn_t look = [](void* at) { seen = *(int*)at, caller = std::this_thread::get_id(); };
    cudaStreamCallback_t callback = [](cudaStream_t stream, cudaError_t error, void* at) {
        passed = stream, status = error, seen = *(int*)at;
    };
    store<<<1, 1, 0, stream>>>(pinned, 21);
    PROBE(cudaLaunchHostFunc(stream, look, pinned));
    PROBE(cudaStreamSynchronize(stream)).SEE(seen).SEE(caller == std::this_thread::get_id());
    store<<<1, 1, 0, stream>>>(pinned, 22);
    PROBE(cudaStreamAddCallback(stream, callback, pinned, 0));
    PROBE(cudaStreamSynchronize(stream)).SEE(seen).SEE(passed == stream).SEE(status);
    PROBE(cudaStreamAddCallback(0, callback, pinned, 0));
    PROBE(cudaDeviceSynchronize()).SEE(passed);
    PROBE(cudaStreamAddCallback(stream, callback, pinned, 1));
    PROBE(cudaStreamAddCallback(stream, nullptr, pinned, 0));
    PROBE(cudaLaunchHostFunc(stream, nullptr, pinned));
    PROBE(cudaDeviceSynchronize());

    topic("calls from a host function");
    event = new_event();
    cudaLaunchHostFunc(stream, [](void*) {
        int number;
        void* memory;
        cudaStream_t made;
        PROBE(cudaGetDevice(out(number))).SEE(number);
        PROBE(cudaGetDeviceCount(out(number))).SEE(number);
        PROBE(cudaMalloc(out(memory), 16)).SEE(memory);
        PROBE(cudaMallocHost(out(memory), 16)).SEE(memory);
        PROBE(cudaFree(device));
        PROBE(cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, stream));
        PROBE(cudaStreamCreate(&made));
        PROBE(cudaStreamQuery(stream));
        PROBE(cudaEventRecord(event, stream));
        PROBE(cudaEventQuery(event));
        LAUNCH(store<<<1, 1, 0, stream>>>(device, 1));
    }, nullptr);
    PROBE(cudaStreamSynchronize(stream));
}

void work_that_is_not_ready() {
    topic("while a host function holds a stream");
    static std::atomic<bool> released;
    cudaEvent_t before = new_event(), after = new_event();
    cudaStream_t blocking = new_stream(), apart = new_stream(cudaStreamNonBlocking);
    cudaEventRecord(before, stream);
    cudaEventSynchronize(before);
    cudaLaunchHostFunc(stream, [](void*) {
        // Bounded, so that a call which waits for this stream cannot hang the program.
        for (int naps = 0; naps < 2000 && !released; naps++)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }, nullptr);
    cudaEventRecord(after, stream);
    PROBE(cudaStreamQuery(stream));
    PROBE(cudaStreamQuery(0));
    PROBE(cudaStreamQuery(blocking));
    PROBE(cudaStreamQuery(apart));
    PROBE(cudaEventQuery(after));
    PROBE(cudaEventElapsedTime(out(time_taken), before, after)).SEE(*(int*)&time_taken);
    cudaSetDevice(99);
    PROBE(cudaStreamQuery(stream));
    released = true;
    PROBE(cudaStreamSynchronize(stream));
}

#define AFTER_PRINTF(...) \
    speak<<<1, 1>>>();    \
    puts("launched");     \
    PROBE(__VA_ARGS__);   \
    cudaDeviceSynchronize()

void printing() {
    topic("when a kernel's printf appears");
    int number = 0;
    char *spare = on_device(), *spare_pinned = in_pinned();
    AFTER_PRINTF(cudaDeviceSynchronize());
    AFTER_PRINTF(cudaStreamSynchronize(0));
    AFTER_PRINTF((cudaEventRecord(event), cudaEventSynchronize(event)));
    AFTER_PRINTF(cudaMemcpy(&number, device, 4, cudaMemcpyDeviceToHost));
    AFTER_PRINTF(cudaMemcpy(pinned, device, 4, cudaMemcpyDeviceToHost));
    AFTER_PRINTF(cudaMemcpy(device, pinned, 4, cudaMemcpyHostToDevice));
    AFTER_PRINTF(cudaFree(spare));
    AFTER_PRINTF(cudaFreeHost(spare_pinned));
    AFTER_PRINTF(cudaPeekAtLastError());
    AFTER_PRINTF(cudaGetDevice(&number));
    AFTER_PRINTF(cudaDeviceReset());
}

int main() {
    device = (int*)on_device(), pinned = (int*)in_pinned();
    streams();
    events();
    host_functions();
    work_that_is_not_ready();
    printing();
}
