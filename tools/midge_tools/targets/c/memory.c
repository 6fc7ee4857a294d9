// The memory routines that the C compiler calls unasked. They move words only where both sides are aligned,
// since most of the chips fault otherwise.

#include "support.h"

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

void *memset(void *destination, int value, size_t size) {
    uint8_t *to = destination;
    if (are_aligned(to, to)) {
        Word word = (uint8_t)value * 0x01010101u;
        for (; size >= 16; size -= 16, to += 16) {
            for (int i = 0; i < 4; i++) ((Word *)to)[i] = word;
        }
        for (; size >= 4; size -= 4, to += 4) *(Word *)to = word;
    }
    while (size--) *to++ = (uint8_t)value;
    return destination;
}

#ifdef __ARM_EABI__
void __aeabi_memset(void *destination, size_t size, int value) { memset(destination, value, size); }
void __aeabi_memclr(void *destination, size_t size) { memset(destination, 0, size); }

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
#endif
