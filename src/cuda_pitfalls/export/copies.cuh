// For host code that copies parts of arrays, or keeps addresses in memory.
template <typename T>
void* address_of(const T& variable) {
    void* address;
    CHECK(cudaGetSymbolAddress(&address, variable));
    return address;
}

void put_address(void* to, const void* address) { memcpy(to, &address, sizeof address); }

void upload_address(void* to, const void* address) {
    CHECK(cudaMemcpy(to, &address, sizeof address, cudaMemcpyDefault));
}

// The data file says where each row begins, and then what they hold.
void upload_rows(void* to, size_t count, size_t width) {
    std::vector<long long> starts = read_next<long long>(count);
    for (long long start : starts) {
        CHECK(cudaMemcpy((char*)to + start, read_next<char>(width).data(), width, cudaMemcpyDefault));
    }
}
