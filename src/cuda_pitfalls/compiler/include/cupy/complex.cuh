// CuPy's header of this name also makes these two global.
#pragma once
#include <pitfalls_complex.cuh>

using pitfalls_complex::complex, pitfalls_complex::polar;
