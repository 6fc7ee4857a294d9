// The elementary functions, in integer arithmetic: it is the same on every chip, and on a Cortex-M0+ a 32-bit product
// costs 1 cycle where a float operation costs 50.
//
// Each function unpacks its argument, reduces it to a short interval, evaluates a polynomial with about 29 good bits,
// and rounds once. The polynomials are minimax fits to the series named beside them, made by Lawson's iteratively
// reweighted least squares (numpy.linalg.lstsq, 2,000 Chebyshev nodes) with the error weighted by the variable.
// "Qn" means an integer that counts units of 2^-n.

#include "elementary.h"

#include "elementary_exponential.h"
#include "elementary_logarithmic.h"
#include "elementary_real.h"
#include "elementary_trigonometric.h"

float mg_floor(float x) {
    uint32_t bits = bits_of(x);
    int fraction_bits = 150 - (int)(magnitude_of(x) >> 23);
    if (fraction_bits <= 0 || magnitude_of(x) == 0) return x;
    if (fraction_bits > 23) return sign_of(x) ? -1.0f : 0.0f;
    uint32_t fraction_mask = (1u << fraction_bits) - 1;
    if (sign_of(x)) bits += fraction_mask;
    return float_of(bits & ~fraction_mask);
}

float mg_fmod(float x, float y) {
    if (magnitude_of(x) >= INFINITE || is_nan(y) || magnitude_of(y) == 0) return float_of(NOT_A_NUMBER);
    if (magnitude_of(x) < magnitude_of(y)) return x;
    Real dividend = unpack(x), divisor = unpack(y);
    // Long division of the 24-bit mantissas, bringing down 8 bits at a time.
    uint32_t remainder = dividend.mantissa >> 8;
    int places = dividend.exponent - divisor.exponent;
    do {
        int step = places < 8 ? places : 8;
        remainder = (remainder << step) % (divisor.mantissa >> 8);
        places -= step;
    } while (places);
    return pack(sign_of(x), (Real){remainder << 8, divisor.exponent});
}

#if __STDC_HOSTED__
float mg_sqrt(float x) { return __builtin_sqrtf(x); }
#endif
