// Python's integer operators. No divisor is zero here, and no count or exponent negative.
// One that takes a pointer puts the exact result there, or returns false.

#pragma once

#define MG_CHECKED(name, type, operation) \
    MG_INLINE bool mg_##name(type a, type b, type *result) { return !__builtin_##operation##_overflow(a, b, result); }

MG_CHECKED(add_int, int32_t, add)
MG_CHECKED(subtract_int, int32_t, sub)
MG_CHECKED(add_long, int64_t, add)
MG_CHECKED(subtract_long, int64_t, sub)

#define mg_min(a, b) ((a) < (b) ? (a) : (b))
#define mg_max(a, b) ((a) > (b) ? (a) : (b))

#ifdef __ARM_ARCH_6M__  // which keeps only the low half of a product

MG_INLINE int64_t mg_product_int(int32_t a, int32_t b) {
    int32_t first = (a >> 16) * (b & 0xFFFF) + (int32_t)((uint32_t)(a & 0xFFFF) * (b & 0xFFFF) >> 16);
    int32_t second = (a & 0xFFFF) * (b >> 16) + (first & 0xFFFF);
    uint32_t high = (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);
    return (uint64_t)high << 32 | (uint32_t)a * (uint32_t)b;
}

MG_SHARED bool mg_product_fits(int32_t a, int32_t b) {
    int64_t product = mg_product_int(a, b);
    return product == (int32_t)product;
}

// Most factors are small, and it takes 30 cycles to learn that others fit.
MG_INLINE bool mg_multiply_int(int32_t a, int32_t b, int32_t *result) {
    bool fits = !MG_UNLIKELY((uint32_t)(a | b) >> 15 != 0) || mg_product_fits(a, b);
    *result = (uint32_t)a * (uint32_t)b;
    return fits;
}

// Whether it needs more bits, its sign included. LLVM would compare with two constants, for which no registers are free.
MG_INLINE bool mg_exceeds(int32_t number, int bits) {
    int32_t kept;
    if (bits == 16) {
        __asm__("sxth %0, %1" : "=l"(kept) : "l"(number));
    } else {
        kept = (uint32_t)number << (32 - bits);
        __asm__("" : "+l"(kept));
        kept >>= 32 - bits;
    }
    return kept != number;
}

#else

MG_INLINE bool mg_exceeds(int32_t number, int bits) { return (int32_t)((uint32_t)number << (32 - bits)) >> (32 - bits) != number; }
MG_INLINE int64_t mg_product_int(int32_t a, int32_t b) { return (int64_t)a * b; }
MG_CHECKED(multiply_int, int32_t, mul)

#endif

MG_INLINE bool mg_is_larger(int32_t number, uint32_t size) { return (uint32_t)number + size > 2 * size; }

MG_INLINE int64_t mg_product_u32(uint32_t a, uint32_t b) { return (uint64_t)a * b; }

MG_SHARED bool mg_multiply_long(int64_t a, int64_t b, int64_t *result) {
    if (sizeof(size_t) == 8 || a != (int32_t)a || b != (int32_t)b) return !__builtin_mul_overflow(a, b, result);
    *result = mg_product_int(a, b);
    return true;
}

MG_SHARED uint32_t mg_power_wrapping(uint32_t base, int32_t exponent) {
    uint32_t result = 1;
    for (; exponent; exponent >>= 1, base *= base) {
        if (exponent & 1) result *= base;
    }
    return result;
}

// C rounds a quotient toward zero, and Python toward minus infinity. The quotient is known to fit.
#define MG_SIGNED(suffix, type, unsigned_type, bits)                                          \
    MG_INLINE type mg_floor_divide_##suffix(type a, type b) {                                 \
        if (__builtin_constant_p(b) && b > 0) {                                               \
            type sign = a >> (bits - 1);                                                      \
            return (type)((unsigned_type)(a ^ sign) / (unsigned_type)b) ^ sign;               \
        }                                                                                     \
        return a / b - (a % b != 0 && (a ^ b) < 0);                                           \
    }                                                                                         \
    MG_INLINE type mg_modulo_##suffix(type a, type b) {                                       \
        type remainder = b == -1 ? 0 : a % b;                                                 \
        return remainder != 0 && (remainder ^ b) < 0 ? remainder + b : remainder;             \
    }                                                                                         \
    MG_INLINE type mg_shift_right_##suffix(type a, type count) {                              \
        return a >> (count < bits ? count : bits - 1);                                        \
    }                                                                                         \
    MG_INLINE bool mg_shift_left_##suffix(type a, type count, type *result) {                 \
        *result = count < bits ? (type)((unsigned_type)a << count) : 0;                       \
        return mg_shift_right_##suffix(*result, count) == a;                                  \
    }                                                                                         \
    MG_SHARED bool mg_power_##suffix(type base, type exponent, type *result) {                \
        for (*result = 1; exponent; exponent >>= 1) {                                         \
            if (exponent & 1 && !mg_multiply_##suffix(*result, base, result)) return false;   \
            if (exponent > 1 && !mg_multiply_##suffix(base, base, &base)) return false;       \
        }                                                                                     \
        return true;                                                                          \
    }

MG_SIGNED(int, int32_t, uint32_t, 32)
MG_SIGNED(long, int64_t, uint64_t, 64)

#define MG_UNSIGNED(suffix, type, bits)                                                                    \
    MG_INLINE type mg_floor_divide_##suffix(type a, type b) { return a / b; }                              \
    MG_INLINE type mg_modulo_##suffix(type a, type b) { return a % b; }                                    \
    MG_INLINE type mg_shift_right_##suffix(type a, int32_t count) { return count < bits ? a >> count : 0; } \
    MG_INLINE type mg_shift_out_##suffix(type a, int32_t count) { return count < bits ? a << count : 0; }

MG_UNSIGNED(u32, uint32_t, 32)
MG_UNSIGNED(u64, uint64_t, 64)

// The remainder, for a user's code: `(at + 1) % size` seldom needs to divide.
MG_INLINE int32_t mg_wrap_int(int32_t a, int32_t b) { return 0 <= a && a < b ? a : mg_modulo_int(a, b); }
MG_INLINE uint32_t mg_wrap_u32(uint32_t a, uint32_t b) { return a < b ? a : a % b; }

MG_INLINE uint32_t mg_range_length(int32_t start, int32_t stop, int32_t step) {
    if (step > 0 ? stop <= start : stop >= start) return 0;
    uint32_t distance = step > 0 ? (uint32_t)stop - start : (uint32_t)start - stop;
    return (distance - 1) / (step > 0 ? (uint32_t)step : -(uint32_t)step) + 1;
}

MG_INLINE int32_t mg_range_item(int32_t start, int32_t stop, int32_t step, int32_t position) {
    return (uint32_t)start + (uint32_t)step * position;
}
