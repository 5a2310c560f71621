// What the debug build passes arrays through; see array_markers.py. The simulator never runs
// these. It takes each call for its argument, and reads a member's size from the callee's name.
#pragma once

extern "C++" {
// To ask this keeps the compiler from folding the call away.
#define PITFALLS_SAME(value) return __builtin_is_constant_evaluated() ? value : value

template <class T> constexpr T&& pitfalls_array(T&& array) { return static_cast<T&&>(array); }

template <char... Name, class T> constexpr T&& pitfalls_member(T&& other) {
    return static_cast<T&&>(other);
}

template <char... Name, class T, size_t Count, size_t ElementBytes = sizeof(T)>
constexpr T (&pitfalls_member(T (&array)[Count]))[Count] { PITFALLS_SAME(array); }
}
