// ---- Host code. Build with: nvcc -lineinfo -arch=native FILE_NAME
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#undef CHECK
#define CHECK(call)                                                       \
    do {                                                                  \
        cudaError_t status = (call);                                      \
        if (status != cudaSuccess) {                                      \
            printf("%s at line %d\n", cudaGetErrorName(status), __LINE__); \
            exit(2);                                                      \
        }                                                                 \
    } while (0)

// The next `count` values of the data file.
template <typename T>
std::vector<T> read_next(size_t count) {
    extern FILE* data_file;
    std::vector<T> values(count);
    if (!data_file || fread(values.data(), sizeof(T), count, data_file) != count) {
        printf("Cannot read DATA_NAME. Run this program in the folder that holds it.\n");
        exit(3);
    }
    return values;
}
FILE* data_file = fopen("DATA_NAME", "rb");

// Compares an array with the next values of the data file.
// Unless they must be exact, how far off each may be follows them.
// The first `unordered` may come in any order.
template <typename T, typename Reference>
size_t count_wrong(const T* array, size_t count, bool is_exact, size_t unordered) {
    std::vector<T> got(count);
    CHECK(cudaMemcpy(got.data(), array, count * sizeof(T), cudaMemcpyDefault));
    std::vector<Reference> expected = read_next<Reference>(count);
    std::vector<double> allowed = read_next<double>(is_exact ? 0 : count);
    std::sort(got.begin(), got.begin() + unordered);
    std::sort(expected.begin(), expected.begin() + unordered);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        double a = got[i], b = expected[i];
        bool is_near = !is_exact && std::fabs(a - b) <= allowed[i];
        wrong += !(got[i] == expected[i] || is_near || (std::isnan(a) && std::isnan(b)));
    }
    return wrong;
}
