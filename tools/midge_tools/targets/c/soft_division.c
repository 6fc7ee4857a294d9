// Correctly rounded division and square root, for a chip that can divide 32-bit integers but not floats.

#include "soft_float.h"

Float __divsf3(Float a, Float b) {
    uint32_t sign = (a ^ b) & SIGN;
    if (is_nan(a) || is_nan(b)) return NOT_A_NUMBER;
    if (is_infinite(a) || is_zero(b)) return is_infinite(b) || is_zero(a) ? NOT_A_NUMBER : sign | INFINITE;
    if (is_infinite(b) || is_zero(a)) return sign;
    Parts dividend = unpack(a), divisor = unpack(b);
    bool is_below_one = dividend.mantissa < divisor.mantissa;
    // Long division, 8 bits at a time after the leading 1.
    uint32_t quotient = 1, remainder = (dividend.mantissa << is_below_one) - divisor.mantissa;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        uint32_t digit = (remainder << 8) / divisor.mantissa;
        remainder = (remainder << 8) - digit * divisor.mantissa;
        quotient = quotient << 8 | digit;
    }
    return pack(sign, dividend.exponent - divisor.exponent + 127 - is_below_one, quotient << 6 | (remainder != 0));
}

// The whole part of a square root, from an estimate that is right or 1 too high. Only the square's low 32 bits matter.
INLINE uint32_t settle(uint32_t root, uint32_t square, int32_t *remainder) {
    *remainder = (int32_t)(square - root * root);
    if (*remainder < 0) *remainder += 2 * --root + 1;
    return root;
}

Float mg_sqrt(Float x) {
    if (is_zero(x) || x == INFINITE) return x;
    if (x > INFINITE) return NOT_A_NUMBER;
    Parts parts = unpack(x);
    uint32_t square = parts.mantissa << (8 - (parts.exponent & 1));  // 2^30 to 2^32, leaving an even power of two
    // The tangent at 2^31 is within 6%, and each Newton step squares the error: 16 bits after two, then 25.
    uint32_t root = square / (2 * 46341) + 46341 / 2;
    root = (root + square / root) / 2;
    root = (root + square / root) / 2;
    int32_t remainder;
    root = settle(root, square, &remainder);
    root = settle((root << 9) + ((uint32_t)remainder << 8) / root, square << 18, &remainder);
    return pack(0, (parts.exponent + 127) >> 1, root << 6 | (remainder != 0));
}

void mg_chip_init(void) {}
