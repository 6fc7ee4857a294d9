// Part of elementary.c: exponentials, hyperbolic functions, logarithms and powers.

#pragma once

#include "elementary.h"
#include "elementary_real.h"

#define LN2_Q56 0xB17217F7D1CF7Aull
#define LOG2_E_Q16 94548u
#define LOG2_E_Q31 0xB8AA3B29u
#define LOG10_E_Q33 0xDE5BD8A9u
#define SQRT_HALF_Q32 0xB504F334u

// A number as doublings * ln 2 + rest, so that its exponential is 2^doublings * e^rest.
typedef struct {
    int doublings;
    int32_t rest;  // Q32, within ±0.352
} Exponent;

// Beyond any float, either way.
#define SATURATED_DOUBLINGS 200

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

// ±mantissa / 2^64 * 2^exponent, good to 32 bits. A power multiplies the error of its logarithm by up to 100.
typedef struct {
    uint64_t mantissa;  // zero, or from 2^54 to 2^63
    int exponent;
    uint32_t sign;
} Logarithm;

// ln m, for m in Q24 between √½ and √2. With s = (m - 1) / (m + 1), it is 2 atanh s = 2 s (1 + s²/3 + s⁴/5 + ...).
INLINE Logarithm logarithm_near_one(uint32_t m) {
    const uint32_t one = 1u << 24;
    if (m == one) return (Logarithm){0, 0, 0};
    Real s = divide(normalize(from_fixed(m < one ? one - m : m - one, 24)), from_fixed((m + one) << 6, 30));
    // The low 32 bits of the scaled dividend are zero, so a wrapping product gives the division's remainder.
    int32_t shortfall = (int32_t)(0 - s.mantissa * (m + one)) / (int32_t)((m + one) >> 8);  // Q8 of the last place

    uint32_t s_q34 = to_fixed((Real){s.mantissa + (uint32_t)(shortfall >> 8), s.exponent}, 34);
    uint32_t square_q36 = high_product(s_q34, s_q34), square = square_q36 >> 4;
    uint32_t sum = 0x1E2F7157;  // 1/3 + s²/5 + ... in Q32, fitted for s² up to 0.02944 to 2^-37
    sum = 0x24871A66 + high_product(sum, square);
    sum = 0x33334F53 + high_product(sum, square);
    sum = 0x5555553F + high_product(sum, square);
    int32_t tail = (int32_t)high_product(s.mantissa, high_product(sum, square_q36)) + (shortfall >> 4);
    uint64_t mantissa = ((uint64_t)s.mantissa << 30) + ((uint64_t)(int64_t)tail << 26);
    return (Logarithm){mantissa, s.exponent + 3, m < one ? SIGN : 0};
}

// ln |x|, for finite x other than zero.
SHARED Logarithm logarithm(float x) {
    Real magnitude = unpack(x);
    bool low = magnitude.mantissa < SQRT_HALF_Q32;
    int doublings = magnitude.exponent - low;
    Logarithm rest = logarithm_near_one(magnitude.mantissa >> (8 - low));
    if (doublings == 0) return rest;
    uint32_t sign = doublings < 0 ? SIGN : 0;
    uint64_t whole_q56 = (uint32_t)(sign ? -doublings : doublings) * LN2_Q56;
    uint64_t rest_q56 = rest.mantissa >> (8 - rest.exponent);
    return (Logarithm){rest.sign == sign ? whole_q56 + rest_q56 : whole_q56 - rest_q56, 8, sign};
}

SHARED float scaled_logarithm(float x, Real factor) {
    if (magnitude_of(x) == 0) return float_of(SIGN | INFINITE);
    if (bits_of(x) > INFINITE) return float_of(NOT_A_NUMBER);  // NaN or negative
    if (bits_of(x) == INFINITE) return x;
    if (bits_of(x) == ONE) return 0.0f;
    Logarithm ln = logarithm(x);
    Real top = normalize((Real){(uint32_t)(ln.mantissa >> 32), ln.exponent});
    top.mantissa |= (uint32_t)ln.mantissa >> (32 - (ln.exponent - top.exponent));
    return pack(ln.sign, multiply(top, factor));
}

float mg_log(float x) { return scaled_logarithm(x, from_fixed(ONE_Q31, 31)); }
float mg_log2(float x) { return scaled_logarithm(x, from_fixed(LOG2_E_Q31, 31)); }
float mg_log10(float x) { return scaled_logarithm(x, from_fixed(LOG10_E_Q33, 33)); }

// y ln |x|, for x other than ±1 and y other than zero.
INLINE Exponent exponent_of_power(float x, float y) {
    const Exponent saturated = {SATURATED_DOUBLINGS, 0};
    if (magnitude_of(x) == 0) return with_sign(sign_of(y) ^ SIGN, saturated);
    if (magnitude_of(x) == INFINITE) return with_sign(sign_of(y), saturated);
    Logarithm ln = logarithm(x);
    Real factor = unpack(y);
    uint32_t sign = ln.sign ^ sign_of(y);
    uint64_t product = (ln.mantissa >> 32) * factor.mantissa + high_product((uint32_t)ln.mantissa, factor.mantissa);
    int places = 32 - ln.exponent - factor.exponent;
    uint64_t product_q32 = places <= 0 ? product : places < 64 ? product >> places : 0;
    if (product_q32 >> 32 >= 128) return with_sign(sign, saturated);
    return with_sign(sign, split_fixed((uint32_t)(product_q32 >> 24), (uint32_t)product_q32));
}

float mg_pow(float x, float y) {
    if (bits_of(x) == ONE || magnitude_of(y) == 0) return 1.0f;
    if (is_nan(x) || is_nan(y)) return float_of(NOT_A_NUMBER);
    uint32_t sign = 0;
    if (sign_of(x)) {
        Real power = unpack(y);
        bool whole = bits_of(mg_floor(y)) == bits_of(y);
        if (!whole && magnitude_of(x) != 0 && magnitude_of(x) != INFINITE) return float_of(NOT_A_NUMBER);
        if (whole && power.exponent <= 24 && to_fixed(power, 0) & 1) sign = SIGN;
    }
    if (magnitude_of(x) == ONE) return float_of(sign | ONE);
    return pack(sign, exponential(exponent_of_power(x, y)));
}
