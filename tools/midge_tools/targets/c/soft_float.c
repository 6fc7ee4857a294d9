// Sums, products, comparisons and conversions from integers, for a chip with no floating-point unit.

#include "soft_float.h"

// Moves the top bit of `wide`, which must not be zero, to bit 30, and rounds.
INLINE Float normalize_and_pack(uint32_t sign, int exponent, uint32_t wide) {
    if (wide >> 31) return pack(sign, exponent + 1, wide >> 1 | (wide & 1));
    for (; wide >> 26 == 0; exponent -= 5) wide <<= 5;
    for (; wide >> 30 == 0; exponent--) wide <<= 1;
    return pack(sign, exponent, wide);
}

Float __addsf3(Float a, Float b) {
    Float larger = a << 1 < b << 1 ? b : a, smaller = a ^ b ^ larger;
    if (!is_finite(larger)) return (a ^ b) == SIGN ? NOT_A_NUMBER : larger;
    if (is_zero(smaller)) return is_zero(larger) ? a & b : larger;
    Parts high = unpack(larger), low = unpack(smaller);
    uint32_t addend = shift_keeping_trace(low.mantissa << 7, high.exponent - low.exponent);
    uint32_t sum = (high.mantissa << 7) + ((a ^ b) & SIGN ? -addend : addend);
    return sum ? normalize_and_pack(larger & SIGN, high.exponent, sum) : 0;
}

Float __subsf3(Float a, Float b) { return __addsf3(a, b ^ SIGN); }

Float __mulsf3(Float a, Float b) {
    uint32_t sign = (a ^ b) & SIGN;
    if (!is_finite(a) || !is_finite(b)) {
        return is_nan(a) || is_nan(b) || is_zero(a) || is_zero(b) ? NOT_A_NUMBER : sign | INFINITE;
    }
    if (is_zero(a) || is_zero(b)) return sign;
    Parts first = unpack(a), second = unpack(b);
    uint64_t product = (uint64_t)(first.mantissa << 8) * (second.mantissa << 7);
    uint32_t wide = (uint32_t)(product >> 32) | ((uint32_t)product != 0);
    bool is_below_two = wide >> 30 == 0;
    return pack(sign, first.exponent + second.exponent - 126 - is_below_two, wide << is_below_two);
}

// Negative, zero or positive as a is below, at or above b.
INLINE int compare(Float a, Float b, int if_unordered) {
    if (is_nan(a) || is_nan(b)) return if_unordered;
    int32_t left = a & SIGN ? -(int32_t)(a ^ SIGN) : (int32_t)a, right = b & SIGN ? -(int32_t)(b ^ SIGN) : (int32_t)b;
    return (left > right) - (left < right);
}

int __lesf2(Float a, Float b) { return compare(a, b, 1); }
int __gesf2(Float a, Float b) { return compare(a, b, -1); }
int __unordsf2(Float a, Float b) { return is_nan(a) || is_nan(b); }
ALIAS(__ltsf2, __lesf2);
ALIAS(__eqsf2, __lesf2);
ALIAS(__nesf2, __lesf2);
ALIAS(__gtsf2, __gesf2);

Float __floatunsisf(uint32_t value) { return value ? normalize_and_pack(0, 127 + 30, value) : 0; }
Float __floatsisf(int32_t value) { return value < 0 ? SIGN | __floatunsisf(-(uint32_t)value) : __floatunsisf(value); }
