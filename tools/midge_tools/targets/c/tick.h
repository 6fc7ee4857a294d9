// What generated tick code is made of: its data, its errors, and Python's checks on indices and bytes.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MG_INLINE static inline __attribute__((always_inline, unused))
#define MG_SHARED static __attribute__((noinline, unused))  // one copy, since its callers are many
#ifndef MG_QUICK  // worth some room to inline, which matters only on a Cortex-M0+
#define MG_QUICK static
#endif
#ifdef MG_FOR_ROOM  // a helper is quicker inlined, and smaller shared
#define MG_HELPER MG_SHARED
#define MG_IS_FOR_ROOM true
#else
#define MG_HELPER MG_INLINE
#define MG_IS_FOR_ROOM false
#endif
#ifndef MG_IN_REGISTERS  // a function that returns a struct of up to four words
#define MG_IN_REGISTERS
#endif
#define MG_UNLIKELY(test) __builtin_expect((test), 0)
#define mg_unlikely MG_UNLIKELY
#define mg_never() false
#define MG_PRAGMA(text) _Pragma(#text)
#define MG_UNROLL(turns) MG_PRAGMA(clang loop unroll_count(turns))
#define MG_ALIASING(type) mg_aliasing_##type
#define MG_MOST_ITEMS 0x0FFFFFFF  // of a sequence, as `types.MOST_ITEMS`; more than any board's memory holds

typedef uint8_t mg_nothing;  // None, or anything else that has only one value

// A buffer or a table. It has the layout of MicroPython's array, bytearray and bytes objects, so tick code
// points at the object itself, and sees its storage move when set-up code resizes it.
typedef struct {
    const void *type;  // null for a constant
    size_t code;       // the lowest byte is an array's type code
    size_t length;
    void *items;
} mg_sequence;

// The start of an instance's record. The fields follow a bit for each, which says whether it has been set.
#define MG_RECORD_HEADER   \
    const void *type;      \
    void *owner;           \
    uint16_t class_number; \
    uint16_t missing;

typedef struct {
    MG_RECORD_HEADER
    uint8_t is_set[];
} mg_record;

#define MG_IS_SET(record, bit) ((record)->is_set[(bit) / 8] >> (bit) % 8 & 1)
#define MG_MARK_SET(record, bit) ((record)->is_set[(bit) / 8] |= 1 << (bit) % 8)

// The C compiler may not keep a field or an element in a register across this.
MG_INLINE mg_nothing mg_barrier(void) {
    __asm__ volatile("" ::: "memory");
    return 0;
}

// Runs the statements with no interrupt between them. Only the Arm ports run a callback inside a hard interrupt.
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define MG_WHOLE(...)                                                          \
    {                                                                          \
        uint32_t mask;                                                         \
        __asm__ volatile("mrs\t%0, primask\n\tcpsid\ti" : "=l"(mask)::"memory"); \
        __VA_ARGS__                                                            \
        __asm__ volatile("msr\tprimask, %0" ::"l"(mask) : "memory");           \
    }
#else
#define MG_WHOLE(...) { __VA_ARGS__ }
#endif

void *mg_globals;  // the record of module-level buffers and instances

// Both leave the tick. The first letter names the exception, as `ir.EXCEPTIONS` orders them; the rest is its message.
// `mg_raise_at` adds the line of that number in the program's table, and goes on to `mg_raise`.
__attribute__((noreturn, noinline, cold)) void mg_raise_at(const char *error, uint32_t place);
__attribute__((noreturn, noinline, cold)) void mg_raise(const char *error);

#define MG_ERROR(name, text) \
    static __attribute__((noreturn, noinline, cold, unused)) void name(uint32_t place) { mg_raise_at(text, place); }

MG_ERROR(mg_zero_division, "B" "division by zero")
MG_ERROR(mg_domain_error, "C" "math domain error")
MG_ERROR(mg_int_overflow, "D" "int does not fit in 32 bits")
MG_ERROR(mg_float_overflow, "D" "math range error")
static const char mg_inexact_text[] = "D" "a float would round this int; write float(x)";

#include "tick_integers.h"
#include "tick_reals.h"

#define MG_DECLARE_ALIASING(type) typedef type __attribute__((may_alias)) MG_ALIASING(type);
MG_DECLARE_ALIASING(int8_t) MG_DECLARE_ALIASING(int16_t) MG_DECLARE_ALIASING(int32_t) MG_DECLARE_ALIASING(intptr_t)
MG_DECLARE_ALIASING(uint8_t) MG_DECLARE_ALIASING(uint16_t) MG_DECLARE_ALIASING(uint32_t) MG_DECLARE_ALIASING(uintptr_t)
MG_DECLARE_ALIASING(mg_real)

MG_INLINE int32_t mg_length(const mg_sequence *sequence) {
    if (sizeof(size_t) == 4) __builtin_assume(sequence->length <= MG_MOST_ITEMS);
    if (MG_UNLIKELY(sequence->length > MG_MOST_ITEMS)) mg_raise("D" "a buffer may have at most 268,435,455 items");
    return sequence->length;
}

MG_INLINE void *mg_start(const mg_sequence *sequence) {
    return sequence->items;
}

// For a field that is read before it is known to be set.
MG_INLINE const mg_sequence *mg_or_empty(const mg_sequence *sequence) {
    static const mg_sequence empty;
    return sequence ? sequence : &empty;
}

MG_INLINE bool mg_index(int32_t index, int32_t length, void *out) {
    uint32_t position = index;  // only a negative index that is in range carries
    bool is_inside = !MG_UNLIKELY(position >= (uint32_t)length) || __builtin_add_overflow(position, (uint32_t)length, &position);
    *(int32_t *)out = position;
    return is_inside;
}

MG_INLINE uint32_t mg_load_bytes(const void *items, int32_t start, int32_t size, bool is_big_endian) {
    const uint8_t *bytes = (const uint8_t *)items + start;
    uint32_t word = 0;
    for (int32_t i = 0; i < size; i++) word = word << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return word;
}

MG_INLINE mg_nothing mg_store_bytes(
    const mg_sequence *buffer, int32_t start, int32_t size, bool is_big_endian, uint32_t word
) {
    uint8_t *bytes = (uint8_t *)buffer->items + start;
    for (int32_t i = 0; i < size; i++) bytes[is_big_endian ? size - 1 - i : i] = word >> 8 * i;
    return 0;
}

MG_INLINE mg_nothing mg_clear_bytes(const mg_sequence *buffer, int32_t start, int32_t size) {
    __builtin_memset((uint8_t *)buffer->items + start, 0, size);
    return 0;
}

MG_INLINE int32_t mg_extend_sign(uint32_t word, int32_t size) {
    return (int32_t)(word << (32 - 8 * size)) >> (32 - 8 * size);
}
