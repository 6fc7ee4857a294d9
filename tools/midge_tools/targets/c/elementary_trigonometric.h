// Part of elementary.c: the circular functions and their inverses.

#pragma once

#include "elementary.h"
#include "elementary_real.h"

#define PI_Q30 0xC90FDAA2u
#define HALF_PI_Q56 0x1921FB54442D184ull
#define TWO_OVER_PI_Q16 41722u
#define TAN_EIGHTH_PI_Q8 106u

// An angle as quarter_turns * π/2 ± rest.
typedef struct {
    uint32_t quarter_turns;  // only the low two bits count
    uint32_t sign;
    Real rest;  // rad, below 0.793
} Angle;

// ±value / 2^64 * 2^exponent, for a value in two's complement that is not within 2^32 of zero.
INLINE Angle angle_of(uint32_t quarter_turns, uint64_t value, int exponent) {
    uint32_t sign = (uint32_t)(value >> 32) & SIGN;
    if (sign) value = ~value;
    Real rest = normalize((Real){(uint32_t)(value >> 32), exponent});
    rest.mantissa |= (uint32_t)value >> (32 - (exponent - rest.exponent));
    return (Angle){quarter_turns, sign, rest};
}

// Payne and Hanek's reduction: x * 2/π modulo 4 needs only the 96 bits of 2/π that x's exponent selects. Earlier bits
// give whole turns, and later ones are too small to matter.
SHARED Angle reduce_large(Real x) {
    static const uint32_t two_over_pi[] = {0, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
                                           0xFE5163AB};  // from the 2^31 place down
    const uint32_t *words = two_over_pi + ((x.exponent + 6) >> 5);
    int offset = (x.exponent + 6) & 31;
    uint64_t product = 0;
    uint32_t below = 0;
    for (int i = 2; i >= 0; i--) {
        uint32_t word = words[i] << offset | shift_right(words[i + 1], 32 - offset);
        below = (uint32_t)product;
        product = (product >> 32) + (uint64_t)word * (x.mantissa >> 8);
    }
    uint32_t quarter_turns_q30 = (uint32_t)product;
    Angle angle = angle_of((quarter_turns_q30 + (1u << 29)) >> 30, (product << 32 | below) << 2, 0);
    angle.rest = multiply(angle.rest, from_fixed(PI_Q30, 31));
    return angle;
}

INLINE Angle reduce(Real x) {
    if (x.exponent < 0) return (Angle){0, 0, x};
    if (x.exponent > 7) return reduce_large(x);
    // Cody and Waite's reduction: reflected the multiple of π/2 in two parts. The whole part cancels, so may wrap.
    uint32_t quarter_turns = ((x.mantissa >> (24 - x.exponent)) * TWO_OVER_PI_Q16 + (1u << 23)) >> 24;
    if (quarter_turns == 0) return (Angle){0, 0, x};
    uint32_t upper_q31 = (x.mantissa >> 1 << x.exponent) - quarter_turns * (uint32_t)(HALF_PI_Q56 >> 25);
    uint32_t lower_q56 = quarter_turns * (uint32_t)(HALF_PI_Q56 & 0x1FFFFFF);
    return angle_of(quarter_turns, ((uint64_t)upper_q31 << 32) - ((uint64_t)lower_q56 << 7), 1);
}

// sin r / r in Q31, for r in Q32: 1 - r² (1/3! - r²/5! + ...), fitted for r² up to 0.63 to 2^-37.
SHARED uint32_t sine_ratio(uint32_t r) {
    uint32_t square = high_product(r, r), sum = 0x00002D98;
    sum = 0x000D0079 - high_product(sum, square);
    sum = 0x02222210 - high_product(sum, square);
    sum = 0x2AAAAAA9 - high_product(sum, square);
    return ONE_Q31 - (high_product(sum, square) >> 1);
}

// cos r in Q31, for r in Q32: 1 - r² (1/2! - r²/4! + ...), fitted for r² up to 0.63 to 2^-33.
SHARED uint32_t cosine_q31(uint32_t r) {
    uint32_t square = high_product(r, r), sum = 0x0001990F;
    sum = 0x005B01F9 - high_product(sum, square);
    sum = 0x0AAAA9E4 - high_product(sum, square);
    sum = 0x7FFFFFF3 - high_product(sum, square);
    return ONE_Q31 - (high_product(sum, square) >> 1);
}

INLINE Real sine(Real r) { return multiply(r, from_fixed(sine_ratio(to_fixed(r, 32)), 31)); }
INLINE Real cosine(Real r) { return from_fixed(cosine_q31(to_fixed(r, 32)), 31); }

// ±sin(|x| + quarter_turns * π/2).
SHARED float shifted_sine(float x, uint32_t quarter_turns, uint32_t sign) {
    if (magnitude_of(x) >= INFINITE) return float_of(NOT_A_NUMBER);
    Angle angle = reduce(unpack(x));
    quarter_turns += angle.quarter_turns;
    if (quarter_turns & 2) sign ^= SIGN;
    return quarter_turns & 1 ? pack(sign, cosine(angle.rest)) : pack(sign ^ angle.sign, sine(angle.rest));
}

float mg_sin(float x) { return shifted_sine(x, 0, sign_of(x)); }
float mg_cos(float x) { return shifted_sine(x, 1, 0); }

float mg_tan(float x) {
    if (magnitude_of(x) >= INFINITE) return float_of(NOT_A_NUMBER);
    Angle angle = reduce(unpack(x));
    uint32_t sign = sign_of(x) ^ angle.sign;
    Real opposite = normalize(sine(angle.rest)), adjacent = cosine(angle.rest);
    if (angle.quarter_turns & 1) return pack(sign ^ SIGN, divide(adjacent, opposite));
    return pack(sign, divide(opposite, adjacent));
}

// atan t: t (1 - t² (1/3 - t²/5 + ...)), fitted for t² up to 0.1725 to 2^-30.
INLINE Real arctangent(Real t) {
    uint32_t t_q32 = to_fixed(t, 32), square = high_product(t_q32, t_q32), sum = 0x0F8AB9BA;
    sum = 0x1B1D23FD - high_product(sum, square);
    sum = 0x24767545 - high_product(sum, square);
    sum = 0x333230D1 - high_product(sum, square);
    sum = 0x55555245 - high_product(sum, square);
    return (Real){t.mantissa - high_product(t.mantissa, high_product(sum, square)), t.exponent};
}

// The angle of the point (±x, ±y), for normal x and y, of which one may be zero.
INLINE float direction(uint32_t y_sign, Real y, uint32_t x_sign, Real x) {
    // Reflect the point to within π/8 of the x axis, noting that its angle is eighth_turns * π/4 ± the new one.
    uint32_t eighth_turns = 0;
    bool reflected = false;
    bool steep = y.exponent > x.exponent || (y.exponent == x.exponent && y.mantissa > x.mantissa);
    Real rise = steep ? x : y, run = steep ? y : x;
    uint32_t half_run = run.mantissa >> 1, half_rise = shift_right(rise.mantissa, run.exponent - rise.exponent + 1);
    if (half_rise > (half_run >> 8) * TAN_EIGHTH_PI_Q8) {
        rise = (Real){half_run - half_rise, 0};
        run = (Real){half_run + half_rise, 0};
        eighth_turns = 1, reflected = true;
    }
    if (steep) eighth_turns = 2 - eighth_turns, reflected = !reflected;
    if (x_sign) eighth_turns = 4 - eighth_turns, reflected = !reflected;

    Real angle = arctangent(divide(rise, run));
    if (eighth_turns == 0) return pack(y_sign, angle);
    uint32_t base = eighth_turns * ((PI_Q30 + 2) >> 2), offset = to_fixed(angle, 30);
    return pack(y_sign, from_fixed(reflected ? base - offset : base + offset, 30));
}

// The magnitude of a coordinate. Beside an infinite one, a finite one is nothing.
INLINE Real coordinate(float x) { return magnitude_of(x) == INFINITE ? (Real){ONE_Q31, -EXPONENT_OF_ZERO} : unpack(x); }

float mg_atan2(float y, float x) {
    if (is_nan(x) || is_nan(y)) return float_of(NOT_A_NUMBER);
    if (magnitude_of(y) == 0) x = float_of(sign_of(x) | ONE);  // even a zero x says which way the axis points
    return direction(sign_of(y), coordinate(y), sign_of(x), coordinate(x));
}

float mg_atan(float x) { return mg_atan2(x, 1.0f); }

// √(1 - x²) for x up to 1: the chip's square root, and one step of Newton's method for the extra bits.
SHARED Real other_leg(Real x) {
    uint32_t x_q31 = to_fixed(x, 31);
    if (x_q31 == ONE_Q31) return (Real){0, EXPONENT_OF_ZERO};
    Real square = normalize(multiply(normalize(from_fixed(ONE_Q31 - x_q31, 31)), from_fixed(ONE_Q31 + x_q31, 31)));
    Real root = unpack(mg_sqrt(pack(0, square)));
    return normalize(scale(add(root, divide(square, root)), -1));
}

float mg_asin(float x) {
    if (magnitude_of(x) > ONE) return float_of(NOT_A_NUMBER);
    Real opposite = unpack(x);
    return direction(sign_of(x), opposite, 0, other_leg(opposite));
}

float mg_acos(float x) {
    if (magnitude_of(x) > ONE) return float_of(NOT_A_NUMBER);
    Real adjacent = unpack(x);
    return direction(0, other_leg(adjacent), sign_of(x), adjacent);
}
