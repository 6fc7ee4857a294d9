// The RP2040's own run-time routines, other than those in rp2040_float.S.

#include "support.h"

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
