// Products, shifts, division and conversion of 64-bit integers, on 32-bit chips.

#include "support.h"

static uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }
static uint64_t magnitude_of(int64_t value) { return value < 0 ? 0 - (uint64_t)value : (uint64_t)value; }

uint64_t NAMED(lmul, __muldi3)(uint32_t a, uint32_t a_high, uint32_t b, uint32_t b_high) {
    uint32_t high = a * b_high + a_high * b + (a >> 16) * (b >> 16);
    uint32_t low = (a & 0xFFFF) * (b & 0xFFFF);
    uint32_t first = (a >> 16) * (b & 0xFFFF) + (low >> 16);
    uint32_t second = (a & 0xFFFF) * (b >> 16) + (first & 0xFFFF);
    return join(high + (first >> 16) + (second >> 16), a * b);
}

uint64_t NAMED(llsl, __ashldi3)(uint32_t low, uint32_t high, int places) {
    if (places >= 32) return join(low << (places - 32), 0);
    return join(high << places | low >> 1 >> (31 - places), low << places);
}

uint64_t NAMED(llsr, __lshrdi3)(uint32_t low, uint32_t high, int places) {
    if (places >= 32) return high >> (places - 32);
    return join(high >> places, low >> places | high << 1 << (31 - places));
}

uint64_t NAMED(lasr, __ashrdi3)(uint32_t low, int32_t high, int places) {
    if (places >= 32) return join((uint32_t)(high >> 31), (uint32_t)(high >> (places - 32)));
    return join((uint32_t)(high >> places), low >> places | (uint32_t)high << 1 << (31 - places));
}

// One 16-bit digit of a quotient, by a divisor whose top bit is set (Knuth's algorithm D).
static uint32_t next_digit(uint32_t *rest, uint32_t digit, uint32_t divisor) {
    uint32_t top = divisor >> 16, guess = *rest / top, left = *rest - guess * top;
    while (left >> 16 == 0 && (guess >> 16 || guess * (divisor & 0xFFFF) > (left << 16 | digit))) guess--, left += top;
    *rest = (*rest << 16 | digit) - guess * divisor;
    return guess;
}

// The chips divide 32 bits quickly, so a divisor of that size is worked in digits.
static uint64_t divide_by_word(uint32_t high, uint32_t low, uint32_t divisor, uint64_t *remainder) {
    if (high == 0) return *remainder = low % divisor, low / divisor;
    uint32_t first = high < divisor ? 0 : high / divisor, rest = high - first * divisor, places = 0;
    if (divisor >> 16 == 0) {
        uint32_t upper = rest << 16 | low >> 16, second = upper / divisor;
        uint32_t lower = (upper - second * divisor) << 16 | (low & 0xFFFF), third = lower / divisor;
        *remainder = lower - third * divisor;
        return join(first, second << 16 | third);
    }
    for (uint32_t step = 8; step; step /= 2) {
        if (divisor >> (32 - step) == 0) divisor <<= step, places += step;
    }
    rest = rest << places | low >> 1 >> (31 - places);
    low <<= places;
    uint32_t second = next_digit(&rest, low >> 16, divisor) << 16;
    second |= next_digit(&rest, low & 0xFFFF, divisor);
    *remainder = rest >> places;
    return join(first, second);
}

// By a larger one, a bit at a time. The quotient's bits shift in as the dividend's shift out.
uint64_t mg_divide_unsigned_long(uint64_t dividend, uint64_t divisor, uint64_t *remainder) {
    if (divisor >> 32 == 0) return divide_by_word(dividend >> 32, dividend, divisor, remainder);
    uint32_t bits = dividend;
    uint64_t rest = dividend >> 32;
    for (int i = 0; i < 32; i++) {
        rest = rest << 1 | bits >> 31;
        bits <<= 1;
        if (rest >= divisor) rest -= divisor, bits |= 1;
    }
    *remainder = rest;
    return bits;
}

uint64_t mg_divide_long(int64_t a, int64_t b, uint64_t *remainder) {
    uint64_t quotient = mg_divide_unsigned_long(magnitude_of(a), magnitude_of(b), remainder);
    if (a < 0) *remainder = 0 - *remainder;
    return (a < 0) != (b < 0) ? 0 - quotient : quotient;
}

#ifndef __ARM_EABI__
#define DIVISION(quotient_name, remainder_name, helper) \
    uint64_t quotient_name(uint64_t a, uint64_t b) {    \
        uint64_t remainder;                             \
        return helper(a, b, &remainder);                \
    }                                                   \
    uint64_t remainder_name(uint64_t a, uint64_t b) {   \
        uint64_t remainder;                             \
        helper(a, b, &remainder);                       \
        return remainder;                               \
    }

DIVISION(__divdi3, __moddi3, mg_divide_long)
DIVISION(__udivdi3, __umoddi3, mg_divide_unsigned_long)
#endif

Float NAMED(ul2f, __floatundisf)(uint64_t value) {
    uint32_t scale = 0;
    // The lowest bit remembers whether any were lost, which decides a tie.
    for (; value >> 32; scale += 4) value = value >> 4 | ((value & 15) != 0);
    return ((union { float real; Float bits; }){.real = (uint32_t)value}).bits + (scale << 23);
}

Float NAMED(l2f, __floatdisf)(int64_t value) {
    return (value < 0 ? SIGN : 0) | NAMED(ul2f, __floatundisf)(magnitude_of(value));
}
