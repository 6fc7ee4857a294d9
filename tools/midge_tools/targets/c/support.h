// Shared by the routines that the C compiler expects of a run-time library.
// None may use the operation that it implements: the compiler would turn that into a call to itself.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIGN 0x80000000u
#define SMALLEST_NORMAL 0x00800000u
#define INFINITE 0x7F800000u
#define NOT_A_NUMBER 0x7FC00000u

#define ALIAS(name, target) extern __typeof__(target) name __attribute__((alias(#target)))

// A routine has one name in Arm's run-time ABI, and another everywhere else.
#ifdef __ARM_EABI__
#define NAMED(on_arm, elsewhere) __aeabi_##on_arm
#else
#define NAMED(on_arm, elsewhere) elsewhere
#endif

// These routines take and return a float exactly as they would its bits.
typedef uint32_t Float;

static inline bool is_nan(Float x) { return x << 1 > INFINITE << 1; }
static inline bool is_infinite(Float x) { return x << 1 == INFINITE << 1; }
static inline bool is_finite(Float x) { return x << 1 < INFINITE << 1; }
static inline bool is_zero(Float x) { return x << 1 == 0; }
