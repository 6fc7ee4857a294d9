// What the C compiler expects of a run-time library on the RP2040, other than the routines in rp2040_float.S.
// Nothing here may use the operation that it implements: the compiler would turn that into a call to itself.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIGN 0x80000000u
#define SMALLEST_NORMAL 0x00800000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u

#define ALIAS(name, target) extern __typeof__(target) name __attribute__((alias(#target)))

// With no floating-point unit, a float is passed and returned exactly as its bits would be.
typedef uint32_t Float;

// The boot ROM (RP2040 datasheet, section 2.8.3)

#define ROM_DATA_TABLE 0x16  // addresses of 16-bit pointers
#define ROM_TABLE_LOOKUP 0x18

extern uintptr_t mg_rom_add, mg_rom_multiply, mg_rom_divide, mg_rom_square_root;

static uintptr_t rom_pointer(uintptr_t address) { return *(const volatile uint16_t *)address; }

void mg_chip_init(void) {
    typedef const uintptr_t *Lookup(uintptr_t table, uint32_t code);
    const uintptr_t *routines = ((Lookup *)rom_pointer(ROM_TABLE_LOOKUP))(rom_pointer(ROM_DATA_TABLE), 'S' | 'F' << 8);
    mg_rom_add = routines[0];
    mg_rom_multiply = routines[2];
    mg_rom_divide = routines[3];
    mg_rom_square_root = routines[6];
}

// IEEE 754's results for the operands that the ROM gets wrong

static bool is_nan(Float x) { return x << 1 > INFINITE << 1; }
static bool is_infinite(Float x) { return x << 1 == INFINITE << 1; }
static bool is_flushed(Float x) { return x << 1 < SMALLEST_NORMAL << 1; }

// An operand is infinite or NaN.
Float mg_add_special(Float a, Float b) {
    if (is_nan(a) || is_nan(b) || (a ^ b) == SIGN) return NOT_A_NUMBER;
    return is_infinite(a) ? a : b;
}

// An operand is infinite or NaN.
Float mg_multiply_special(Float a, Float b) {
    if (is_nan(a) || is_nan(b) || is_flushed(a) || is_flushed(b)) return NOT_A_NUMBER;
    return ((a ^ b) & SIGN) | INFINITE;
}

// An operand is infinite or NaN, or the divisor is zero.
Float mg_divide_special(Float a, Float b) {
    if (is_nan(a) || is_nan(b)) return NOT_A_NUMBER;
    if (is_infinite(b)) return is_infinite(a) ? NOT_A_NUMBER : (a ^ b) & SIGN;
    return is_flushed(a) ? NOT_A_NUMBER : ((a ^ b) & SIGN) | INFINITE;
}

// The operand is infinite, NaN or negative.
Float mg_square_root_special(Float x) { return x == INFINITE ? x : is_flushed(x) ? SIGN : NOT_A_NUMBER; }

int __aeabi_fcmpeq(Float a, Float b) { return a == b ? !is_nan(a) : (a | b) << 1 == 0; }
int __aeabi_fcmpun(Float a, Float b) { return is_nan(a) || is_nan(b); }

// Conversions

Float __aeabi_ui2f(uint32_t value);

Float __aeabi_ul2f(uint64_t value) {
    uint32_t scale = 0;
    // The lowest bit remembers whether any were lost, which decides a tie.
    for (; value >> 32; scale += 4) value = value >> 4 | ((value & 15) != 0);
    return __aeabi_ui2f((uint32_t)value) + (scale << 23);
}

static uint64_t magnitude_of(int64_t value) { return value < 0 ? 0 - (uint64_t)value : (uint64_t)value; }

Float __aeabi_l2f(int64_t value) { return (value < 0 ? SIGN : 0) | __aeabi_ul2f(magnitude_of(value)); }

// Toward zero. Out of range they saturate, and NaN gives 0, as Arm's floating-point units do.

uint32_t __aeabi_f2uiz(Float x) {
    uint32_t exponent = x >> 23;  // with the sign
    if (exponent < 127) return 0;
    if (exponent > 158) return x > INFINITE ? 0 : UINT32_MAX;
    return (x << 8 | 1u << 31) >> (158 - exponent);
}

int32_t __aeabi_f2iz(Float x) {
    uint32_t exponent = x << 1 >> 24;
    if (exponent < 127) return 0;
    if (exponent > 157) return is_nan(x) ? 0 : x & SIGN ? INT32_MIN : INT32_MAX;
    int32_t magnitude = (int32_t)((x << 8 | 1u << 31) >> (158 - exponent));
    return x & SIGN ? -magnitude : magnitude;
}

// 64-bit integers

static uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

uint64_t __aeabi_lmul(uint32_t a, uint32_t a_high, uint32_t b, uint32_t b_high) {
    uint32_t high = a * b_high + a_high * b + (a >> 16) * (b >> 16);
    uint32_t low = (a & 0xFFFF) * (b & 0xFFFF);
    uint32_t first = (a >> 16) * (b & 0xFFFF) + (low >> 16);
    uint32_t second = (a & 0xFFFF) * (b >> 16) + (first & 0xFFFF);
    return join(high + (first >> 16) + (second >> 16), a * b);
}

uint64_t __aeabi_llsl(uint32_t low, uint32_t high, int places) {
    if (places >= 32) return join(low << (places - 32), 0);
    return join(high << places | low >> 1 >> (31 - places), low << places);
}

uint64_t __aeabi_llsr(uint32_t low, uint32_t high, int places) {
    if (places >= 32) return high >> (places - 32);
    return join(high >> places, low >> places | high << 1 << (31 - places));
}

uint64_t __aeabi_lasr(uint32_t low, int32_t high, int places) {
    if (places >= 32) return join((uint32_t)(high >> 31), (uint32_t)(high >> (places - 32)));
    return join((uint32_t)(high >> places), low >> places | (uint32_t)high << 1 << (31 - places));
}

// Long division, a bit at a time. The quotient's bits shift in as the dividend's shift out.
uint64_t mg_divide_unsigned_long(uint64_t dividend, uint64_t divisor, uint64_t *remainder) {
    uint64_t bits = dividend, rest = 0;
    for (int i = 0; i < 64; i++) {
        rest = rest << 1 | bits >> 63;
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

// Memory. A word at a time where both sides are aligned, since the core faults on an unaligned word.

typedef uint32_t __attribute__((may_alias)) Word;

static bool are_aligned(const void *a, const void *b) { return ((uintptr_t)a | (uintptr_t)b) % sizeof(Word) == 0; }

// Copies upward, which memmove relies on.
void *memcpy(void *destination, const void *source, size_t size) {
    uint8_t *to = destination;
    const uint8_t *from = source;
    if (are_aligned(to, from)) {
        for (; size >= 16; size -= 16, to += 16, from += 16) {
            for (int i = 0; i < 4; i++) ((Word *)to)[i] = ((const Word *)from)[i];
        }
        for (; size >= 4; size -= 4, to += 4, from += 4) *(Word *)to = *(const Word *)from;
    }
    while (size--) *to++ = *from++;
    return destination;
}

void *memmove(void *destination, const void *source, size_t size) {
    uint8_t *to = destination;
    const uint8_t *from = source;
    if ((uintptr_t)to - (uintptr_t)from >= size) return memcpy(to, from, size);
    if (are_aligned(to + size, from + size)) {
        for (; size >= 4; size -= 4) *(Word *)(to + size - 4) = *(const Word *)(from + size - 4);
    }
    while (size--) to[size] = from[size];
    return destination;
}

void __aeabi_memset(void *destination, size_t size, int value) {
    uint8_t *to = destination;
    if (are_aligned(to, to)) {
        Word word = (uint8_t)value * 0x01010101u;
        for (; size >= 16; size -= 16, to += 16) {
            for (int i = 0; i < 4; i++) ((Word *)to)[i] = word;
        }
        for (; size >= 4; size -= 4, to += 4) *(Word *)to = word;
    }
    while (size--) *to++ = (uint8_t)value;
}

void __aeabi_memclr(void *destination, size_t size) { __aeabi_memset(destination, size, 0); }

void *memset(void *destination, int value, size_t size) {
    __aeabi_memset(destination, size, value);
    return destination;
}

ALIAS(__aeabi_memcpy, memcpy);
ALIAS(__aeabi_memcpy4, memcpy);
ALIAS(__aeabi_memcpy8, memcpy);
ALIAS(__aeabi_memmove, memmove);
ALIAS(__aeabi_memmove4, memmove);
ALIAS(__aeabi_memmove8, memmove);
ALIAS(__aeabi_memset4, __aeabi_memset);
ALIAS(__aeabi_memset8, __aeabi_memset);
ALIAS(__aeabi_memclr4, __aeabi_memclr);
ALIAS(__aeabi_memclr8, __aeabi_memclr);
