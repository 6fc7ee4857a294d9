// Takes floats apart and rounds them back together, as IEEE 754 does: to the nearest even, with subnormals.

#pragma once

#include "support.h"

#define INLINE static inline __attribute__((always_inline))

// The magnitude mantissa / 2^23 * 2^(exponent - 127).
typedef struct {
    uint32_t mantissa;
    int exponent;
} Parts;

// x must be finite and not zero. The mantissa's top bit is bit 23.
INLINE Parts unpack(Float x) {
    Parts parts = {x & (SMALLEST_NORMAL - 1), x << 1 >> 24};
    if (__builtin_expect(parts.exponent != 0, 1)) return (Parts){parts.mantissa | SMALLEST_NORMAL, parts.exponent};
    for (parts.exponent = 1; parts.mantissa < SMALLEST_NORMAL; parts.exponent--) parts.mantissa <<= 1;
    return parts;
}

// The lowest bit remembers whether any were lost, which decides a tie.
INLINE uint32_t shift_keeping_trace(uint32_t value, uint32_t places) {
    if (places > 31) return value != 0;
    return value >> places | (value >> places << places != value);
}

// The float nearest to wide / 2^30 * 2^(exponent - 127), where the top bit of `wide` is bit 30.
INLINE Float pack(uint32_t sign, int exponent, uint32_t wide) {
    if (__builtin_expect(exponent < 1 || exponent > 254, 0)) {
        if (exponent > 254) return sign | INFINITE;
        wide = shift_keeping_trace(wide, 1 - exponent);
        exponent = 1;
    }
    // The leading bit, and any carry from rounding, add to the exponent field.
    return sign + ((uint32_t)(exponent - 1) << 23) + ((wide + 63 + (wide >> 7 & 1)) >> 7);
}
