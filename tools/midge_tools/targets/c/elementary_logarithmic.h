// Part of elementary.c: logarithms and powers.

#pragma once

#include "elementary.h"
#include "elementary_exponential.h"
#include "elementary_real.h"

#define ONE_Q24 0x01000000u
#define LN2_Q24 0x00B17218u  // by luck, good to 28 bits
#define LOG2_E_Q31 0xB8AA3B29u
#define LOG10_E_Q31 0x3796F62Au
#define SQRT_HALF_Q32 0xB504F334u

// The m in Q24, between √½ and √2, for which |x| = m * 2^doublings.
INLINE uint32_t factor_near_one(float x, int *doublings) {
    Real magnitude = unpack(x);
    if (magnitude.mantissa >= SQRT_HALF_Q32) {
        *doublings = magnitude.exponent;
        return magnitude.mantissa >> 8;
    }
    *doublings = magnitude.exponent - 1;
    return magnitude.mantissa >> 7;
}

INLINE Real distance_from_one(uint32_t m) {
    return normalize(from_fixed((m < ONE_Q24 ? ONE_Q24 - m : m - ONE_Q24) << 8, 32));
}

// ln(1 + f) / f in Q31, for f in Q32: 1 - f (1/2 - f/3 + ...), fitted from -0.293 to 0.4143 to 2^-30.
SHARED uint32_t logarithm_ratio(int32_t f) {
    int32_t sum = 0x08DABED3;
    sum = 0x0F1815C4 - signed_high_product(sum, f);
    sum = 0x0F32A3D3 - signed_high_product(sum, f);
    sum = 0x0FD9FA73 - signed_high_product(sum, f);
    sum = 0x12332453 - signed_high_product(sum, f);
    sum = 0x15562FBB - signed_high_product(sum, f);
    sum = 0x199A54C2 - signed_high_product(sum, f);
    sum = 0x1FFFFED8 - signed_high_product(sum, f);
    sum = 0x2AAAA8BE - signed_high_product(sum, f);
    sum = 0x40000000 - signed_high_product(sum, f);
    return ONE_Q31 - (uint32_t)signed_high_product(sum, f);
}

// ln x * factor, for a factor in Q31.
SHARED float scaled_logarithm(float x, uint32_t factor) {
    if (magnitude_of(x) == 0) return float_of(SIGN | INFINITE);
    if (bits_of(x) >= INFINITE) return bits_of(x) == INFINITE ? x : float_of(NOT_A_NUMBER);  // NaN or negative
    int doublings;
    uint32_t m = factor_near_one(x, &doublings);
    uint32_t ratio = logarithm_ratio((int32_t)(m << 8)), sign = bits_of(x) < ONE ? SIGN : 0;
    Real ln = multiply(distance_from_one(m), from_fixed(ratio, 31));
    if (doublings != 0) {
        Real whole = normalize(from_fixed((uint32_t)(sign ? -doublings : doublings) * LN2_Q24, 24));
        ln = (m < ONE_Q24) == (doublings < 0) ? add(whole, ln) : subtract(whole, ln);
    }
    return pack(sign, multiply(normalize(ln), from_fixed(factor, 31)));
}

float mg_log(float x) { return scaled_logarithm(x, ONE_Q31); }
float mg_log2(float x) { return scaled_logarithm(x, LOG2_E_Q31); }
float mg_log10(float x) { return scaled_logarithm(x, LOG10_E_Q31); }

// ±mantissa / 2^64 * 2^exponent, good to 32 bits, because a power multiplies the error of its logarithm by up to 100.
typedef struct {
    uint64_t mantissa;  // zero, or from 2^54 to 2^63
    int exponent;
    uint32_t sign;
} Logarithm;

// ln m, for m in Q24 between √½ and √2. With s = (m - 1) / (m + 1), it is 2 atanh s = 2 s (1 + s²/3 + s⁴/5 + ...).
INLINE Logarithm long_logarithm_near_one(uint32_t m) {
    if (m == ONE_Q24) return (Logarithm){0, 0, 0};
    uint32_t divisor = m + ONE_Q24;
    Real s = divide(distance_from_one(m), from_fixed(divisor << 6, 30));
    // The low 32 bits of the scaled dividend are zero, so a wrapping product gives the division's remainder.
    int32_t shortfall = (int32_t)(0 - s.mantissa * divisor) / (int32_t)(divisor >> 8);  // Q8 of the last place

    uint32_t s_q34 = to_fixed((Real){s.mantissa + (uint32_t)(shortfall >> 8), s.exponent}, 34);
    uint32_t square_q36 = high_product(s_q34, s_q34), square = square_q36 >> 4;
    uint32_t sum = 0x1E2F7157;  // 1/3 + s²/5 + ... in Q32, fitted for s² up to 0.02944 to 2^-37
    sum = 0x24871A66 + high_product(sum, square);
    sum = 0x33334F53 + high_product(sum, square);
    sum = 0x5555553F + high_product(sum, square);
    int32_t tail = (int32_t)high_product(s.mantissa, high_product(sum, square_q36)) + (shortfall >> 4);
    uint64_t mantissa = ((uint64_t)s.mantissa << 30) + ((uint64_t)(int64_t)tail << 26);
    return (Logarithm){mantissa, s.exponent + 3, m < ONE_Q24 ? SIGN : 0};
}

// ln |x|, for finite x other than zero.
INLINE Logarithm long_logarithm(float x) {
    int doublings;
    Logarithm rest = long_logarithm_near_one(factor_near_one(x, &doublings));
    if (doublings == 0) return rest;
    uint32_t sign = doublings < 0 ? SIGN : 0;
    uint64_t whole_q56 = (uint32_t)(sign ? -doublings : doublings) * LN2_Q56;
    uint64_t rest_q56 = rest.mantissa >> (8 - rest.exponent);
    return (Logarithm){rest.sign == sign ? whole_q56 + rest_q56 : whole_q56 - rest_q56, 8, sign};
}

// y ln |x|, for x other than ±1 and y other than zero.
INLINE Exponent exponent_of_power(float x, float y) {
    const Exponent saturated = {SATURATED_DOUBLINGS, 0};
    if (magnitude_of(x) == 0) return with_sign(sign_of(y) ^ SIGN, saturated);
    if (magnitude_of(x) == INFINITE) return with_sign(sign_of(y), saturated);
    Logarithm ln = long_logarithm(x);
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
