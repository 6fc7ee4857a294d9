// Part of elementary.c: exponentials and hyperbolic functions.

#pragma once

#include "elementary.h"
#include "elementary_real.h"

#define LN2_Q56 0xB17217F7D1CF7Aull
#define LOG2_E_Q16 94548u

// A number as doublings * ln 2 + rest, so that its exponential is 2^doublings * e^rest.
typedef struct {
    int doublings;
    int32_t rest;  // Q32, within ±0.352
} Exponent;

#define SATURATED_DOUBLINGS 200  // beyond any float, either way

// Split a magnitude below 128, given both in Q8 and, modulo 1, in Q32.
INLINE Exponent split_fixed(uint32_t coarse, uint32_t fine) {
    uint32_t doublings = (coarse * LOG2_E_Q16 + (1u << 23)) >> 24;
    // The whole part cancels, so it does no harm that these products wrap.
    uint32_t rest = fine - doublings * (uint32_t)(LN2_Q56 >> 24) - (doublings * (uint32_t)(LN2_Q56 & 0xFFFFFF) >> 24);
    return (Exponent){(int)doublings, (int32_t)rest};
}

INLINE Exponent split(Real x) {
    if (x.exponent > 7) return (Exponent){SATURATED_DOUBLINGS, 0};
    return split_fixed(to_fixed(x, 8), to_fixed(x, 32));
}

INLINE Exponent with_sign(uint32_t sign, Exponent x) { return sign ? (Exponent){-x.doublings, -x.rest} : x; }

// (e^r - 1) / r - 1 in Q31, for r in Q32: r (1/2! + r/3! + ...), fitted on ±0.352 to 2^-31.
SHARED int32_t excess_growth(int32_t r) {
    int32_t sum = 0x000686B7;
    sum = 0x002DAFF0 + signed_high_product(sum, r);
    sum = 0x01111087 + signed_high_product(sum, r);
    sum = 0x0555528D + signed_high_product(sum, r);
    sum = 0x15555559 + signed_high_product(sum, r);
    sum = 0x4000000B + signed_high_product(sum, r);
    return signed_high_product(sum, r);
}

INLINE Real exponential(Exponent x) {
    int32_t growth = (x.rest >> 1) + signed_high_product(excess_growth(x.rest), x.rest);
    return scale(from_fixed(ONE_Q31 + (uint32_t)growth, 31), x.doublings);
}

// |e^x - 1|, for x of the given sign and magnitude.
INLINE Real exponential_minus_one(uint32_t sign, Real magnitude) {
    Exponent x = with_sign(sign, split(magnitude));
    if (x.doublings == 0) return multiply(magnitude, from_fixed(ONE_Q31 + (uint32_t)excess_growth(x.rest), 31));
    Real power = exponential(x);
    if (sign) return from_fixed(ONE_Q31 - shift_right(power.mantissa, -x.doublings), 31);
    return (Real){power.mantissa - shift_right(ONE_Q31, x.doublings), power.exponent};
}

float mg_exp(float x) {
    if (is_nan(x)) return float_of(NOT_A_NUMBER);
    return pack(0, exponential(with_sign(sign_of(x), split(unpack(x)))));
}

float mg_expm1(float x) {
    if (is_nan(x)) return float_of(NOT_A_NUMBER);
    return pack(sign_of(x), exponential_minus_one(sign_of(x), unpack(x)));
}

float mg_sinh(float x) {
    if (is_nan(x)) return float_of(NOT_A_NUMBER);
    Real magnitude = unpack(x);
    Real twice = add(exponential_minus_one(0, magnitude), exponential_minus_one(SIGN, magnitude));
    return pack(sign_of(x), scale(twice, -1));
}

float mg_cosh(float x) {
    if (is_nan(x)) return float_of(NOT_A_NUMBER);
    Exponent magnitude = split(unpack(x));
    return pack(0, scale(add(exponential(magnitude), exponential(with_sign(SIGN, magnitude))), -1));
}

// tanh |x| = d / (2 - d), where d = 1 - e^(-2|x|).
float mg_tanh(float x) {
    if (is_nan(x)) return float_of(NOT_A_NUMBER);
    Real decay = exponential_minus_one(SIGN, scale(unpack(x), 1));
    return pack(sign_of(x), divide(decay, from_fixed(ONE_Q31 - to_fixed(decay, 30), 30)));
}
