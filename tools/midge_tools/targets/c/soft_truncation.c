// Floats to integers, toward zero. Out of range they saturate, and NaN gives 0, as Arm's floating-point units do.

#include "support.h"

uint32_t NAMED(f2uiz, __fixunssfsi)(Float x) {
    uint32_t exponent = x >> 23;  // with the sign
    if (exponent < 127) return 0;
    if (exponent > 158) return x > INFINITE ? 0 : UINT32_MAX;
    return (x << 8 | 1u << 31) >> (158 - exponent);
}

int32_t NAMED(f2iz, __fixsfsi)(Float x) {
    uint32_t exponent = x << 1 >> 24;
    if (exponent < 127) return 0;
    if (exponent > 157) return is_nan(x) ? 0 : x & SIGN ? INT32_MIN : INT32_MAX;
    int32_t magnitude = (int32_t)((x << 8 | 1u << 31) >> (158 - exponent));
    return x & SIGN ? -magnitude : magnitude;
}
