// Slices and views. Tick code holds one as its buffer, its start and its length, so it needs no header of its own.

#pragma once

#ifndef MG_VIEWS  // whether the interpreter may pass a memoryview
#define MG_VIEWS 0
#endif

#define mg_real_size() ((int32_t)sizeof(mg_real))
#define mg_word_size() ((int32_t)sizeof(intptr_t))
#define mg_reinterpret(buffer) (buffer)

MG_INLINE int32_t mg_slice_bound(int32_t bound, int32_t length) {
    if (MG_UNLIKELY((uint32_t)bound > (uint32_t)length)) return bound > 0 ? length : bound + length < 0 ? 0 : bound + length;
    return bound;
}

MG_INLINE int32_t mg_slice_length(int32_t start, int32_t stop) {
    return stop < start ? 0 : stop - start;
}

MG_INLINE int32_t mg_whole_items(uint32_t bytes, uint32_t size) {
    return bytes / size;
}

MG_INLINE bool mg_has_odd_length(uint32_t bytes, uint32_t size) {
    return bytes % size;
}

MG_INLINE bool mg_has_odd_start(const mg_sequence *buffer, uint32_t start, int32_t length, uint32_t size) {
    return ((uintptr_t)buffer->items | start) % size && length;
}

MG_INLINE char *mg_item_address(const mg_sequence *buffer, int32_t index, int32_t size) {
    return (char *)buffer->items + (ptrdiff_t)index * size;
}

// Whether two runs of items have a byte in common.
MG_INLINE bool mg_overlaps(
    const mg_sequence *a, int32_t a_start, int32_t a_length, int32_t a_size,
    const mg_sequence *b, int32_t b_start, int32_t b_length, int32_t b_size
) {
    return (uintptr_t)mg_item_address(a, a_start, a_size) < (uintptr_t)mg_item_address(b, b_start + b_length, b_size)
        && (uintptr_t)mg_item_address(b, b_start, b_size) < (uintptr_t)mg_item_address(a, a_start + a_length, a_size)
        && a_length && b_length;
}

// A memoryview that does not start at its buffer's start has a header of its own for each use; see binding_views.h.
MG_INLINE bool mg_is_same_buffer(const mg_sequence *a, const mg_sequence *b) {
    return a == b || (MG_VIEWS && !a->type && !b->type && a->code && a->code == b->code);
}

// An element of `array("l")` has 64 bits on this computer.
MG_INLINE bool mg_long_fits(const mg_sequence *buffer, int32_t index, bool is_signed) {
    intptr_t item = ((const intptr_t *)buffer->items)[index];
    return is_signed ? item == (int32_t)item : (uintptr_t)item == (uint32_t)item;
}

// Whether the bytes before the last four of a number only repeat its sign.
MG_SHARED bool mg_bytes_fit(const mg_sequence *buffer, int32_t start, int32_t size, bool is_big_endian, bool is_signed) {
    const uint8_t *bytes = (const uint8_t *)buffer->items + start;
    uint8_t filler = is_signed && size > 4 && bytes[is_big_endian ? size - 4 : 3] >> 7 ? 0xFF : 0;
    for (int32_t i = 4; i < size; i++) {
        if (bytes[is_big_endian ? i - 4 : i] != filler) return false;
    }
    return true;
}

// Of any length, once `mg_bytes_fit`.
MG_SHARED uint32_t mg_number_of_bytes(const mg_sequence *buffer, int32_t start, int32_t size, bool is_big_endian, bool is_signed) {
    const uint8_t *bytes = (const uint8_t *)buffer->items + start;
    uint32_t word = is_signed && size && bytes[is_big_endian ? 0 : size - 1] >> 7 ? UINT32_MAX : 0;
    for (int32_t i = 0; i < size; i++) word = word << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return word;
}

MG_INLINE uint32_t mg_low_bytes(uint32_t word, int32_t size) {
    return word & UINT32_MAX >> (32 - 8 * size);
}

// The images' own memmove is made small, and so moves single bytes unless both ends are aligned to words.
#define MG_MOVER(name, Unit)                                                          \
    MG_SHARED __attribute__((no_builtin)) void name(Unit *to, const Unit *from, size_t count) { \
        if ((uintptr_t)to - (uintptr_t)from >= count * sizeof(Unit)) {                \
            for (size_t blocks = count / 8; blocks; blocks--, to += 8, from += 8) {   \
                _Pragma("unroll") for (int i = 0; i < 8; i++) to[i] = from[i];        \
            }                                                                         \
            _Pragma("nounroll") for (count %= 8; count; count--) *to++ = *from++;     \
        } else {                                                                      \
            _Pragma("nounroll") while (count % 8) count--, to[count] = from[count];   \
            for (Unit *end = to + count, *source = (Unit *)from + count; end != to;) { \
                end -= 8, source -= 8;                                                \
                _Pragma("unroll") for (int i = 8; i--;) end[i] = source[i];           \
            }                                                                         \
        }                                                                             \
    }

typedef uint16_t __attribute__((may_alias)) mg_half;
typedef uint32_t __attribute__((may_alias)) mg_word;
MG_MOVER(mg_move_bytes, uint8_t)
MG_MOVER(mg_move_halves, mg_half)
MG_MOVER(mg_move_words, mg_word)

// By the widest unit that both ends can be aligned to.
MG_SHARED void mg_move(uint8_t *to, const uint8_t *from, size_t size) {
    uintptr_t skew = (uintptr_t)to - (uintptr_t)from;
    if (size < 24 || skew % 2) return mg_move_bytes(to, from, size);
    size_t mask = skew % 4 ? 1 : 3, head = -(uintptr_t)to & mask, end = size - ((size - head) & mask);
    bool is_upward = skew >= size;
    if (is_upward ? head : size - end) mg_move_bytes(to + (is_upward ? 0 : end), from + (is_upward ? 0 : end), is_upward ? head : size - end);
    if (mask == 3) {
        mg_move_words((mg_word *)(to + head), (const mg_word *)(from + head), (end - head) / 4);
    } else {
        mg_move_halves((mg_half *)(to + head), (const mg_half *)(from + head), (end - head) / 2);
    }
    if (is_upward ? size - end : head) mg_move_bytes(to + (is_upward ? end : 0), from + (is_upward ? end : 0), is_upward ? size - end : head);
}

MG_INLINE mg_nothing mg_copy_items(
    const mg_sequence *to, int32_t to_start, const mg_sequence *from, int32_t from_start, int32_t count, int32_t size
) {
    void *target = mg_item_address(to, to_start, size), *source = mg_item_address(from, from_start, size);
    if (sizeof(void *) == 8 || MG_IS_FOR_ROOM) {
        if (count) __builtin_memmove(target, source, (size_t)count * size);
    } else if (size == 4) {
        mg_move_words(target, source, count);
    } else {
        mg_move(target, source, count * size);
    }
    return 0;
}
