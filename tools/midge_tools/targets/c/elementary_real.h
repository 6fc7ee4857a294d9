// Part of elementary.c: fixed-point arithmetic, and magnitudes with 8 more bits than a float has.

#pragma once

#include <stdbool.h>
#include <stdint.h>

// A Real passes between functions through memory, so the steps of the common functions are forced inline.
#define INLINE static inline __attribute__((always_inline))
#define SHARED static __attribute__((noinline))

// The bits of floats. Magnitudes order as their bits do.
#define SIGN 0x80000000u
#define ONE 0x3F800000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u

#define ONE_Q31 0x80000000u
#define EXPONENT_OF_ZERO (-1000)  // below that of any float

// The magnitude mantissa / 2^32 * 2^exponent. It is normal when the mantissa's top bit is set.
typedef struct {
    uint32_t mantissa;
    int exponent;
} Real;

typedef union {
    float value;
    uint32_t bits;
} FloatBits;

INLINE uint32_t bits_of(float x) { return (FloatBits){.value = x}.bits; }
INLINE float float_of(uint32_t bits) { return (FloatBits){.bits = bits}.value; }
INLINE uint32_t sign_of(float x) { return bits_of(x) & SIGN; }
INLINE uint32_t magnitude_of(float x) { return bits_of(x) & ~SIGN; }
INLINE bool is_nan(float x) { return magnitude_of(x) > INFINITE; }

// a * b / 2^32, up to 3 too low: three 16-bit products, since a Cortex-M0+ has no long multiplication.
INLINE uint32_t high_product(uint32_t a, uint32_t b) {
    return (a >> 16) * (b >> 16) + ((a >> 16) * (b & 0xFFFF) >> 16) + ((a & 0xFFFF) * (b >> 16) >> 16);
}

INLINE int32_t signed_high_product(int32_t a, int32_t b) {
    return (a >> 16) * (b >> 16) + ((a >> 16) * (b & 0xFFFF) >> 16) + ((a & 0xFFFF) * (b >> 16) >> 16);
}

// a / b in Q32, within 6, for a < 2^31 <= b: two 16-bit digits of long division, each estimated from the top of b.
SHARED uint32_t fraction(uint32_t a, uint32_t b) {
    uint32_t top = b >> 16, digit = a / top;
    int32_t half_remainder = (int32_t)(((a - digit * top) << 15) - (digit * (b & 0xFFFF) >> 1));
    return (digit << 16) + 2 * (uint32_t)(half_remainder / (int32_t)top);
}

INLINE uint32_t shift_right(uint32_t value, int places) { return places < 32 ? value >> places : 0; }

// Quickest when x is nearly normal already, as it mostly is.
INLINE Real normalize(Real x) {
    if (x.mantissa >> 28 == 0) {
        if (x.mantissa == 0) return (Real){0, EXPONENT_OF_ZERO};
        do x = (Real){x.mantissa << 4, x.exponent - 4};
        while (x.mantissa >> 28 == 0);
    }
    while (x.mantissa >> 31 == 0) x = (Real){x.mantissa << 1, x.exponent - 1};
    return x;
}

// The magnitude of x, normal unless zero. Infinity becomes 2^128.
INLINE Real unpack(float x) {
    int biased_exponent = (int)(magnitude_of(x) >> 23);
    if (__builtin_expect(biased_exponent == 0, 0)) return normalize((Real){bits_of(x) << 8, -125});
    return (Real){bits_of(x) << 8 | 1u << 31, biased_exponent - 126};
}

// The nearest float, which may be subnormal, zero or infinite.
SHARED float pack(uint32_t sign, Real x) {
    x = normalize(x);
    if (x.exponent > 128) return float_of(sign | INFINITE);
    if (x.exponent < -125) x = (Real){shift_right(x.mantissa, -125 - x.exponent), -125};
    // The mantissa's leading bit, and any carry from rounding, add to the exponent field.
    return float_of(sign | (((uint32_t)(x.exponent + 125) << 23) + (((x.mantissa >> 7) + 1) >> 1)));
}

// x in Q`point`, modulo 2^32. The exponent must be below 64 - point.
INLINE uint32_t to_fixed(Real x, int point) {
    int places = 32 - point - x.exponent;
    return places < 0 ? x.mantissa << -places : shift_right(x.mantissa, places);
}

INLINE Real from_fixed(uint32_t value, int point) { return (Real){value, 32 - point}; }

INLINE Real scale(Real x, int power_of_two) { return (Real){x.mantissa, x.exponent + power_of_two}; }

// The operands of these four should be nearly normal, or bits are lost.

INLINE Real multiply(Real a, Real b) { return (Real){high_product(a.mantissa, b.mantissa), a.exponent + b.exponent}; }

INLINE Real add(Real a, Real b) {
    int exponent = (a.exponent > b.exponent ? a.exponent : b.exponent) + 1;
    uint32_t sum = shift_right(a.mantissa, exponent - a.exponent) + shift_right(b.mantissa, exponent - b.exponent);
    return (Real){sum, exponent};
}

// b must exceed a neither in value nor in exponent.
INLINE Real subtract(Real a, Real b) {
    return (Real){a.mantissa - shift_right(b.mantissa, a.exponent - b.exponent), a.exponent};
}

INLINE Real divide(Real a, Real b) {
    b = normalize(b);
    return (Real){fraction(a.mantissa >> 1, b.mantissa), a.exponent + 1 - b.exponent};
}
