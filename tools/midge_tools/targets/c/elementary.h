// The elementary functions of compiled code. They give the same bits on every chip, within 1 ulp of the true value.
// Special values are C99's (Annex F); nothing is raised and no errno is set.

#pragma once

__attribute__((const)) float mg_sin(float x);
__attribute__((const)) float mg_cos(float x);
__attribute__((const)) float mg_tan(float x);
__attribute__((const)) float mg_asin(float x);
__attribute__((const)) float mg_acos(float x);
__attribute__((const)) float mg_atan(float x);
__attribute__((const)) float mg_atan2(float y, float x);

__attribute__((const)) float mg_exp(float x);
__attribute__((const)) float mg_expm1(float x);
__attribute__((const)) float mg_sinh(float x);
__attribute__((const)) float mg_cosh(float x);
__attribute__((const)) float mg_tanh(float x);
__attribute__((const)) float mg_log(float x);
__attribute__((const)) float mg_log2(float x);
__attribute__((const)) float mg_log10(float x);
__attribute__((const)) float mg_pow(float x, float y);

// These two are exact.
__attribute__((const)) float mg_floor(float x);
__attribute__((const)) float mg_fmod(float x, float y);

// Correctly rounded. Each chip supplies it.
__attribute__((const)) float mg_sqrt(float x);
