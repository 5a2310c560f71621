// What the debug build passes arrays through; see array_markers.py. The simulator never runs
// these. It takes each call for its argument, and reads a member's size from the callee's name.
#pragma once

extern "C++" {
#define PITFALLS_MARKER __host__ __device__ constexpr
// To ask this keeps the compiler from folding the call away.
#define PITFALLS_SAME(value) return __builtin_is_constant_evaluated() ? value : value

template <class T>
PITFALLS_MARKER T&& pitfalls_array(T&& array) { return static_cast<T&&>(array); }

template <char... Name, class T> PITFALLS_MARKER T&& pitfalls_member(T&& other) {
    return static_cast<T&&>(other);
}

template <char... Name, class T, unsigned long Count, unsigned long ElementBytes = sizeof(T)>
PITFALLS_MARKER T (&pitfalls_member(T (&array)[Count]))[Count] { PITFALLS_SAME(array); }
}
