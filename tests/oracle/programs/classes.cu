// Virtual calls, function pointers, new and delete.
// 2 blocks of 40
struct Shape {
    __device__ virtual float area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Square : Shape {
    float side;
    __device__ Square(float side) : side(side) {}
    __device__ float area() const override { return side * side; }
};
struct Pair : Shape {
    Shape *first, *second;
    __device__ Pair(Shape* first, Shape* second) : first(first), second(second) {}
    __device__ float area() const override { return first->area() + second->area(); }
    __device__ ~Pair() { delete first; delete second; }
};
__device__ int twice(int v) { return 2 * v; }
__device__ int negate(int v) { return -v; }
__device__ int (*steps[])(int) = {twice, negate};

__global__ void run(const int* a, const float* x, int* ints, float* floats) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Shape* shape = new Square(x[i]);
    for (int k = 0; k < (a[i] & 3); k++) shape = new Pair(shape, new Square(k));
    floats[i] = shape->area();
    delete shape;
    int* scratch = new int[4]();
    scratch[a[i] & 3] = steps[a[i] & 1](i);
    ints[i] = scratch[0] + scratch[1] + scratch[3];
    delete[] scratch;
}
