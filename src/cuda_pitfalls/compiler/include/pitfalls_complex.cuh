// complex<T> and its functions, as CuPy and Thrust both have them.
#pragma once

#define PITFALLS_BOTH __host__ __device__ inline

namespace pitfalls_complex {
template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;
    T re, im;

    complex() = default;
    PITFALLS_BOTH constexpr complex(T re, T im = 0) : re(re), im(im) {}
    template <class U>
    PITFALLS_BOTH constexpr complex(const complex<U>& z) : re(z.re), im(z.im) {}

    PITFALLS_BOTH T real() const { return re; }
    PITFALLS_BOTH T imag() const { return im; }
    PITFALLS_BOTH void real(T value) { re = value; }
    PITFALLS_BOTH void imag(T value) { im = value; }

    // As friends these are no templates, so a real number converts on either side.
    friend PITFALLS_BOTH complex operator+(complex z) { return z; }
    friend PITFALLS_BOTH complex operator-(complex z) { return {-z.re, -z.im}; }
    friend PITFALLS_BOTH complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
    friend PITFALLS_BOTH complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
    friend PITFALLS_BOTH complex operator*(complex a, T b) { return {a.re * b, a.im * b}; }
    friend PITFALLS_BOTH complex operator*(T a, complex b) { return b * a; }
    friend PITFALLS_BOTH complex operator/(complex a, T b) { return {a.re / b, a.im / b}; }
    friend PITFALLS_BOTH complex operator*(complex a, complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend PITFALLS_BOTH complex operator/(complex a, complex b) {
        T scale = ::fabs(b.re) + ::fabs(b.im);  // keeps the squares from overflowing
        a = a / scale, b = b / scale;
        return a * complex(b.re, -b.im) / (b.re * b.re + b.im * b.im);
    }
    friend PITFALLS_BOTH bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
    friend PITFALLS_BOTH bool operator!=(complex a, complex b) { return !(a == b); }
    // In NumPy's order: by the real part first.
    friend PITFALLS_BOTH bool operator<(complex a, complex b) {
        return a.re == b.re ? a.im < b.im : a.re < b.re;
    }
    friend PITFALLS_BOTH bool operator>(complex a, complex b) { return b < a; }
    friend PITFALLS_BOTH bool operator<=(complex a, complex b) { return a < b || a == b; }
    friend PITFALLS_BOTH bool operator>=(complex a, complex b) { return b <= a; }

    PITFALLS_BOTH complex& operator+=(complex z) { return *this = *this + z; }
    PITFALLS_BOTH complex& operator-=(complex z) { return *this = *this - z; }
    PITFALLS_BOTH complex& operator*=(complex z) { return *this = *this * z; }
    PITFALLS_BOTH complex& operator/=(complex z) { return *this = *this / z; }
};

#define PITFALLS_OF_Z(Result, name) template <class T> PITFALLS_BOTH Result name(complex<T> z)
PITFALLS_OF_Z(T, real) { return z.re; }
PITFALLS_OF_Z(T, imag) { return z.im; }
PITFALLS_OF_Z(T, abs) { return ::hypot(z.re, z.im); }
PITFALLS_OF_Z(T, arg) { return ::atan2(z.im, z.re); }
PITFALLS_OF_Z(T, norm) { return z.re * z.re + z.im * z.im; }
PITFALLS_OF_Z(bool, isnan) { return ::isnan(z.re) || ::isnan(z.im); }
PITFALLS_OF_Z(bool, isinf) { return ::isinf(z.re) || ::isinf(z.im); }
PITFALLS_OF_Z(bool, isfinite) { return ::isfinite(z.re) && ::isfinite(z.im); }
PITFALLS_OF_Z(complex<T>, conj) { return {z.re, -z.im}; }
PITFALLS_OF_Z(complex<T>, turned_left) { return {-z.im, z.re}; }
PITFALLS_OF_Z(complex<T>, turned_right) { return {z.im, -z.re}; }

template <class T> PITFALLS_BOTH complex<T> polar(T length, T angle = 0) {
    return {length * ::cos(angle), length * ::sin(angle)};
}

PITFALLS_OF_Z(complex<T>, exp) { return polar<T>(::exp(z.re), z.im); }
PITFALLS_OF_Z(complex<T>, log) { return {::log(abs(z)), arg(z)}; }
PITFALLS_OF_Z(complex<T>, log10) { return log(z) / ::log(T(10)); }
PITFALLS_OF_Z(complex<T>, sqrt) {
    T larger = ::sqrt(abs(z) / 2 + ::fabs(z.re) / 2);
    T smaller = larger ? ::fabs(z.im) / (2 * larger) : 0;
    return {z.re < 0 ? smaller : larger, ::copysign(z.re < 0 ? larger : smaller, z.im)};
}
PITFALLS_OF_Z(complex<T>, sinh) { return {::sinh(z.re) * ::cos(z.im), ::cosh(z.re) * ::sin(z.im)}; }
PITFALLS_OF_Z(complex<T>, cosh) { return {::cosh(z.re) * ::cos(z.im), ::sinh(z.re) * ::sin(z.im)}; }
PITFALLS_OF_Z(complex<T>, tanh) {
    T real = ::tanh(z.re), imaginary = ::tan(z.im);
    return complex<T>(real, imaginary) / complex<T>(1, real * imaginary);
}
PITFALLS_OF_Z(complex<T>, sin) { return turned_right(sinh(turned_left(z))); }
PITFALLS_OF_Z(complex<T>, cos) { return cosh(turned_left(z)); }
PITFALLS_OF_Z(complex<T>, tan) { return turned_right(tanh(turned_left(z))); }
PITFALLS_OF_Z(complex<T>, asinh) { return z.re < 0 ? -asinh(-z) : log(z + sqrt(z * z + T(1))); }
PITFALLS_OF_Z(complex<T>, acosh) { return log(z + sqrt(z + T(1)) * sqrt(z - T(1))); }
PITFALLS_OF_Z(complex<T>, atanh) { return (log(T(1) + z) - log(T(1) - z)) / T(2); }
PITFALLS_OF_Z(complex<T>, asin) { return turned_right(asinh(turned_left(z))); }
PITFALLS_OF_Z(complex<T>, acos) { return ::acos(T(0)) - asin(z); }
PITFALLS_OF_Z(complex<T>, atan) { return turned_right(atanh(turned_left(z))); }

template <class T, class Power> PITFALLS_BOTH complex<T> pow(complex<T> z, Power power) {
    complex<T> exponent(power);
    return z == T(0) ? complex<T>(exponent == T(0)) : exp(log(z) * exponent);
}
template <class T>
PITFALLS_BOTH complex<T> pow(typename complex<T>::value_type base, complex<T> power) {
    return pow(complex<T>(base), power);
}
#undef PITFALLS_OF_Z
}
#undef PITFALLS_BOTH

namespace thrust {
using namespace pitfalls_complex;
}
