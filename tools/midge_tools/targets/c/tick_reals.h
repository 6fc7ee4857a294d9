// Python's float operators and `math` functions, with its exceptions.

#pragma once

#ifdef MG_DOUBLE  // only in the host library
#include <math.h>
typedef double mg_real;
typedef uint64_t mg_real_bits;
#define MG_DIGITS 53
#define MG_FUNCTION(name) name
#else
#include "elementary.h"
typedef float mg_real;
typedef uint32_t mg_real_bits;
#define MG_DIGITS 24
#define MG_FUNCTION(name) mg_##name
#endif

#define MG_INFINITY ((mg_real)__builtin_inff())
#define MG_NAN ((mg_real)__builtin_nanf(""))
#define MG_SIGN_BIT ((mg_real_bits)1 << (8 * sizeof(mg_real) - 1))

// Tests on the bits cost a few cycles; without a floating-point unit, a comparison is a call.
MG_INLINE mg_real_bits mg_bits(mg_real x) {
    return ((union { mg_real real; mg_real_bits bits; }){.real = x}).bits;
}

MG_INLINE mg_real mg_from_bits(mg_real_bits bits) {
    return ((union { mg_real real; mg_real_bits bits; }){.bits = bits}).real;
}

// Keeps the compiler from turning a test on the bits back into a call.
MG_INLINE mg_real_bits mg_opaque(mg_real_bits bits) {
#ifdef __SOFTFP__
    if (!__builtin_constant_p(bits)) __asm__("" : "+r"(bits));
#endif
    return bits;
}

MG_INLINE bool mg_is_zero(mg_real x) { return mg_opaque(mg_bits(x) << 1) == 0; }
MG_INLINE bool mg_has_sign(mg_real x) { return mg_bits(x) >= MG_SIGN_BIT; }
MG_INLINE bool mg_math_isfinite(mg_real x) { return mg_bits(x) << 1 < mg_bits(MG_INFINITY) << 1; }
MG_INLINE bool mg_math_isinf(mg_real x) { return mg_bits(x) << 1 == mg_bits(MG_INFINITY) << 1; }
MG_INLINE bool mg_math_isnan(mg_real x) { return mg_bits(x) << 1 > mg_bits(MG_INFINITY) << 1; }
MG_INLINE mg_real mg_math_fabs(mg_real x) { return mg_from_bits(mg_bits(x) & ~MG_SIGN_BIT); }

// low < high, or low <= high. Floats of one sign order as their bits do, so against a constant it is often a range.
MG_INLINE bool mg_is_below(mg_real low, mg_real high, bool or_equal) {
#ifdef __SOFTFP__
    uint32_t a = mg_bits(low), b = mg_bits(high), infinity = mg_bits(MG_INFINITY);
    const uint32_t nans = INT32_MAX - infinity;  // adding this takes infinity to the largest int, and a NaN past it
    if (__builtin_constant_p(a) && a - 1 < infinity - 1) return (int32_t)mg_opaque(b + nans) > (int32_t)(a + nans - or_equal);
    if (__builtin_constant_p(a) && !a && !or_equal) return mg_opaque(b - 1) < infinity;
    if (__builtin_constant_p(b) && b - 1 < infinity && __builtin_constant_p(a >> 31) && !(a >> 31)) {
        return mg_opaque(a) < b + or_equal;
    }
#endif
    return or_equal ? low <= high : low < high;
}

// Python's `min` and `max`: the first wins a tie, or a comparison with NaN.
#if defined(MG_FOR_ROOM) && defined(__ARM_ARCH_6M__)  // in rp2040_float.S
__attribute__((const)) mg_real mg_least(mg_real a, mg_real b), mg_most(mg_real a, mg_real b);
#else
MG_INLINE mg_real mg_least(mg_real a, mg_real b) { return mg_is_below(b, a, false) ? b : a; }
MG_INLINE mg_real mg_most(mg_real a, mg_real b) { return mg_is_below(a, b, false) ? b : a; }
#endif

// Chips disagree on the sign of a NaN, so it counts as positive.
MG_INLINE mg_real mg_math_copysign(mg_real size, mg_real sign) {
    return mg_has_sign(sign) && !mg_math_isnan(sign) ? -mg_math_fabs(size) : mg_math_fabs(size);
}

// Python's rule for a result that is not finite: NaN from numbers is a ValueError, and infinity from finite
// numbers an OverflowError, or a ValueError at a pole.
MG_SHARED mg_real mg_explain(mg_real result, mg_real x, mg_real y, uint32_t place) {
    if (mg_math_isnan(result)) {
        if (!mg_math_isnan(x) && !mg_math_isnan(y)) mg_domain_error(place);
    } else if (mg_math_isfinite(x) && mg_math_isfinite(y)) {
        mg_is_zero(x) ? mg_domain_error(place) : mg_float_overflow(place);
    }
    return result;
}

MG_INLINE mg_real mg_checked(mg_real result, mg_real x, mg_real y, uint32_t place) {
    return MG_UNLIKELY(!mg_math_isfinite(result)) ? mg_explain(result, x, y, place) : result;
}

#define MG_UNARY(name)                                                           \
    MG_SHARED mg_real mg_math_##name(mg_real x, uint32_t place) {                \
        return mg_checked(MG_FUNCTION(name)(x), x, x, place);                    \
    }
#define MG_BINARY(name)                                                          \
    MG_SHARED mg_real mg_math_##name(mg_real x, mg_real y, uint32_t place) {     \
        return mg_checked(MG_FUNCTION(name)(x, y), x, y, place);                 \
    }

// For the commonest, the argument tells, so nothing need be kept while they run.
#define MG_REFUSING(name, is_outside)                                            \
    MG_SHARED mg_real mg_math_##name(mg_real x, uint32_t place) {                \
        if (MG_UNLIKELY(is_outside)) mg_domain_error(place);                     \
        return MG_FUNCTION(name)(x);                                             \
    }

MG_REFUSING(sqrt, mg_has_sign(x) && (mg_bits(x) << 1) - 1 < mg_bits(MG_INFINITY) << 1)
MG_REFUSING(sin, mg_math_isinf(x)) MG_REFUSING(cos, mg_math_isinf(x)) MG_REFUSING(tan, mg_math_isinf(x))
MG_UNARY(asin) MG_UNARY(acos)
MG_UNARY(exp) MG_UNARY(expm1) MG_UNARY(log) MG_UNARY(log2) MG_UNARY(log10)
MG_UNARY(sinh) MG_UNARY(cosh)
MG_BINARY(pow) MG_BINARY(fmod)

// These have no argument that Python refuses.
#define mg_math_atan MG_FUNCTION(atan)
#define mg_math_atan2 MG_FUNCTION(atan2)
#define mg_math_tanh MG_FUNCTION(tanh)

// The barrier keeps it on its own branch.
MG_INLINE mg_real mg_real_of_int(int32_t x) {
    __asm__ volatile("" : "+r"(x));
    return (mg_real)x;
}

MG_INLINE mg_real mg_square(mg_real x, uint32_t place) { return mg_checked(x * x, x, x, place); }
MG_INLINE mg_real mg_cube(mg_real x, uint32_t place) { return mg_checked(x * x * x, x, x, place); }

// Where Python would give a complex number, this raises ValueError.
MG_SHARED mg_real mg_power(mg_real x, mg_real y, uint32_t place) {
    if (mg_is_zero(x) && y < 0 && mg_math_isfinite(y)) mg_zero_division(place);
    return mg_math_pow(x, y, place);
}

// The remainder takes the divisor's sign.
MG_SHARED mg_real mg_modulo_real(mg_real x, mg_real y, uint32_t place) {
    if (mg_is_zero(y)) mg_zero_division(place);
    mg_real remainder = MG_FUNCTION(fmod)(x, y);
    if (mg_is_zero(remainder)) return mg_math_copysign(0, y);
    return mg_has_sign(remainder) != mg_has_sign(y) ? remainder + y : remainder;
}

// Agrees with the remainder, which floor(x / y) would not: 1.0 // 0.1 is 9.0.
MG_SHARED mg_real mg_floor_divide_real(mg_real x, mg_real y, uint32_t place) {
    if (mg_is_zero(y)) mg_zero_division(place);
    mg_real remainder = MG_FUNCTION(fmod)(x, y);
    mg_real nearly_whole = (x - remainder) / y;
    if (!mg_is_zero(remainder) && mg_has_sign(remainder) != mg_has_sign(y)) nearly_whole -= 1;
    if (mg_is_zero(nearly_whole)) return mg_math_copysign(0, x / y);
    mg_real whole = MG_FUNCTION(floor)(nearly_whole);
    return nearly_whole - whole > (mg_real)0.5 ? whole + 1 : whole;
}

// `float_floor` is the greatest int up to n that a float holds exactly. `require_exact` raises unless that is n itself.
#define MG_EXACT(suffix, type, unsigned_type)                                                  \
    MG_SHARED type mg_float_floor_##suffix(type n) {                                           \
        unsigned_type lost = 0, size = n < 0 ? ~n : n;                                         \
        for (size = (uint64_t)size >> MG_DIGITS; size; size >>= 1) lost = lost << 1 | 1;       \
        return n & ~lost;                                                                      \
    }                                                                                          \
    MG_SHARED mg_nothing mg_require_exact_##suffix(type n, uint32_t place) {                   \
        bool is_small = ((uint64_t)n + (1 << 24)) >> 25 == 0;                                  \
        if (!is_small && mg_float_floor_##suffix(n) != n) mg_raise_at(mg_inexact_text, place);    \
        return 0;                                                                              \
    }

MG_EXACT(int, int32_t, uint32_t)
MG_EXACT(u32, uint32_t, uint32_t)
MG_EXACT(long, int64_t, uint64_t)

MG_SHARED int32_t mg_trunc_to_int(mg_real x, uint32_t place) {
    const mg_real limit = 2147483648.0;
    if (MG_UNLIKELY(mg_bits(x) << 1 >= mg_bits(limit) << 1)) {
        if (mg_math_isnan(x)) mg_raise_at("C" "cannot convert float NaN to integer", place);
        bool fits = sizeof x == 8 ? mg_has_sign(x) && x + limit > -1 : mg_bits(x) == mg_bits(-limit);
        if (!fits) mg_int_overflow(place);
    }
    return (int32_t)x;
}

MG_INLINE int32_t mg_step(int32_t whole, int32_t step, uint32_t place) {
    if (!mg_add_int(whole, step, &whole) && sizeof(mg_real) == 8) mg_int_overflow(place);  // a float that large is whole
    return whole;
}

MG_SHARED int32_t mg_floor_to_int(mg_real x, uint32_t place) {
    int32_t whole = mg_trunc_to_int(x, place);
    return mg_step(whole, -(mg_has_sign(x) && x < (mg_real)whole), place);
}

MG_SHARED int32_t mg_ceil_to_int(mg_real x, uint32_t place) {
    int32_t whole = mg_trunc_to_int(x, place);
    return mg_step(whole, x > (mg_real)whole, place);
}

// A half goes to the even neighbour.
MG_SHARED int32_t mg_round_to_int(mg_real x, uint32_t place) {
    int32_t whole = mg_trunc_to_int(x, place);
    mg_real_bits rest = mg_bits(mg_math_fabs(x - (mg_real)whole)), half = mg_bits(0.5);
    bool is_away = rest > half || (rest == half && (whole & 1));
    return is_away ? mg_step(whole, mg_has_sign(x) ? -1 : 1, place) : whole;
}

MG_INLINE uint32_t mg_pack_real(mg_real x, uint32_t place) {
    union { float single; uint32_t word; } packed = {.single = x};
    if (mg_math_isfinite(x) && !mg_math_isfinite(packed.single)) mg_float_overflow(place);
    return mg_math_isnan(x) ? 0x7FC00000 : packed.word;
}

MG_INLINE mg_real mg_unpack_real(uint32_t word) {
    return ((union { float single; uint32_t word; }){.word = word}).single;
}
