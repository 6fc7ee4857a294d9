// Tick code's use of the interpreter: its objects, its clock and `machine.mem32`. Only programs that have any include it.
// On the host, midge_host/runtimes/slots.py answers the same calls. Tick code holds None as null.

#pragma once

#include "micropython.h"
#include "tick.h"

#define MG_OUTSIDE
#define MG_BOARD (sizeof(void *) == 4)
#ifndef MG_TICKS_PERIOD
#define MG_TICKS_PERIOD ((uintptr_t)1 << (8 * sizeof(void *) - 2))
#endif

// The binding fills these in. The host has no need to.
struct {
    mp_obj builtins;
    const struct mp_type *bytes, *view;
} mg_interpreter;

// The names that tick code gives the interpreter come first in the module's table, from 1.
MG_INLINE mp_qstr mg_qstr(int32_t name) {
#ifdef MG_LIBRARY
    return name;
#else
    return mg_qstr_table[name];
#endif
}

// The line that is in a call of the interpreter, or 0. Above it is the number of its file's name; its function's follows.
MG_VISIBLE volatile uint32_t mg_site;

MG_INLINE mg_nothing mg_at(uint32_t site) {
    mg_site = site;
    return 0;
}

// From tick code's values to the interpreter's objects.

MG_INLINE mp_obj mg_box_object(mp_obj object) {
    return object ? object : mp_none;
}

MG_INLINE mp_obj mg_box_bool(bool truth) {
    return truth ? mp_true : mp_false;
}

MG_INLINE mp_obj mg_box_name(int32_t name) {
    return MP_NAME(mg_qstr(name));
}

MG_SHARED mp_obj mg_box_long(int64_t number) {
    return number == (intptr_t)number ? mp_from_word(number, MP_NATIVE_INT) : mp_load_element('q', &number, 0);
}

MG_INLINE bool mg_is_small(int64_t number) {
    return number >= INTPTR_MIN / 2 && number <= INTPTR_MAX / 2;
}

MG_SHARED mp_obj mg_box_word(intptr_t number) {
    return mg_is_small(number) ? MP_SMALL_INT(number) : mp_from_word(number, MP_NATIVE_INT);
}

MG_INLINE mp_obj mg_box_int(int64_t number) {
    if (MG_IS_FOR_ROOM && !__builtin_constant_p(mg_is_small(number))) {
        return number == (intptr_t)number ? mg_box_word(number) : mg_box_long(number);
    }
    return mg_is_small(number) ? MP_SMALL_INT(number) : mg_box_long(number);
}

MG_INLINE mp_obj mg_box_real(mg_real number) {
    return mp_load_element(sizeof number == 4 ? 'f' : 'd', &number, 0);
}

MG_INLINE mp_obj mg_owner(const void *record) {
    return ((const mg_record *)record)->owner;
}

MG_INLINE bool mg_is_built_in(mp_obj function) {
    for (int i = 0; MP_IS_POINTER(function) && i < MP_BUILT_IN_TYPE_COUNT; i++) {
        if (*(void **)function == mg_fun_table[MP_FIRST_BUILT_IN_TYPE + i]) return true;
    }
    return false;
}

// What one line found its method to be, for the first built-in type that it met. That saves most of a call's time.
struct mg_known_method {
    const struct mp_type *volatile type;
    mp_obj volatile function;
};

#define MG_KNOWN_METHOD ({ static struct mg_known_method known; &known; })

// Gives the function, and its `self` or null.
MG_SHARED void mg_look_up(mp_obj *found, mp_obj target, int32_t name, struct mg_known_method *known) {
    mp_load_method(mg_box_object(target), mg_qstr(name), found);
    if (!target || !MP_IS_POINTER(target) || found[1] != target || !mg_is_built_in(found[0])) return;
    const struct mp_type *type = *(const struct mp_type **)target;
    if (type->attr) return;  // a module or an instance of a class, whose attributes can change
    MG_WHOLE(if (!known->type) known->function = found[0], known->type = type;)
}

MG_INLINE void mg_find_method(mp_obj *found, mp_obj target, int32_t name, struct mg_known_method *known) {
    const struct mp_type *type = known->type;
    if (type && target && MP_IS_POINTER(target) && *(const struct mp_type **)target == type) {
        found[0] = known->function, found[1] = target;
    } else {
        mg_look_up(found, target, name, known);
    }
}

// A header on the stack may only be lent, to a method that is known to let go of it: `method` is 0 for any other.
// Python code may keep what it is given, so it gets an object of its own.
MG_SHARED mp_obj mg_lend(mg_sequence *header, mp_obj target, int32_t method, struct mg_known_method *known) {
    mp_obj found[2];
    if (method && (mg_find_method(found, target, method, known), mg_is_built_in(found[0]))) return header;
    if (!header->code || (uint8_t)header->code == 'B') {  // read-only bytes, which may stand for a slice's copy
        return mp_new_bytes((char *)header->items + (header->code >> MP_VIEW_OFFSET_SHIFT), header->length);
    }
    mg_sequence *copy = (mg_sequence *)mp_new_tuple(2, NULL);  // as large, and raises if there is no room
    *copy = *header;
    return copy;
}

MG_HELPER mp_obj mg_box_buffer_in(
    mg_sequence *room, struct mg_known_method *known, const mg_sequence *buffer, mp_obj target, int32_t method
) {
    if (buffer->type) return (mp_obj)buffer;
    if (buffer->code) return (mp_obj)buffer->code;  // the memoryview that this shadows
    *room = (mg_sequence){mg_interpreter.bytes, 0, buffer->length, buffer->items};
    return mg_lend(room, target, method, known);
}

// A memoryview counts its offset from the start of the storage, where the collector can find that.
MG_INLINE mp_obj mg_box_slice_in(
    mg_sequence *room, struct mg_known_method *known, const mg_sequence *buffer, int32_t start, int32_t length,
    int32_t code, int32_t size, mp_obj target, int32_t method
) {
    const mg_sequence *whole = !buffer->type && buffer->code ? (const mg_sequence *)buffer->code : buffer;
    size_t offset = (size_t)((char *)buffer->items - (char *)whole->items) / size + start;
    *room = (mg_sequence){mg_interpreter.view, code | offset << MP_VIEW_OFFSET_SHIFT, length, whole->items};
    return mg_lend(room, target, method, known);
}

#define mg_box_buffer(...) mg_box_buffer_in(&(mg_sequence){0}, MG_KNOWN_METHOD, __VA_ARGS__)
#define mg_box_slice(...) mg_box_slice_in(&(mg_sequence){0}, MG_KNOWN_METHOD, __VA_ARGS__)

// A literal has one object for good, so Python may keep it.
#define mg_box_literal(constant)                                                                 \
    ({                                                                                           \
        static mg_sequence kept;                                                                 \
        kept = (mg_sequence){mg_interpreter.bytes, 0, (constant)->length, (constant)->items};    \
        (mp_obj)&kept;                                                                           \
    })

// From the interpreter's objects to tick code's values.

MG_INLINE mp_obj mg_held(mp_obj object) {
    return object == mp_none ? NULL : object;
}

MG_HELPER bool mg_is_true(mp_obj object) {
    return object && mp_to_word(object, MP_NATIVE_BOOL);
}

MG_SHARED bool mg_is_long(mp_obj object) {
    return object && (object == mp_true || object == mp_false || mp_type_of(object) == mp_type_of(MP_SMALL_INT(0)));
}

MG_HELPER bool mg_is_int(mp_obj object) {
    return MP_IS_SMALL_INT(object) || mg_is_long(object);
}

// An int of more than 62 bits gives the largest number, which fits nowhere.
MG_SHARED int64_t mg_unbox_long(mp_obj object) {
    uint32_t rounded;
    int64_t number = INT64_MAX;
    mp_store_element('f', &rounded, 0, object);
    if ((rounded >> 23 & 0xFF) <= 127 + 62) mp_store_element('q', &number, 0, object);
    return number;
}

MG_HELPER int64_t mg_unbox_int(mp_obj object) {
    return MP_IS_SMALL_INT(object) ? MP_SMALL_INT_VALUE(object) : mg_unbox_long(object);
}

MG_INLINE mg_real mg_unbox_real(mp_obj object) {
    mg_real number;
    mp_store_element(sizeof number == 4 ? 'f' : 'd', &number, 0, mg_box_object(object));
    return number;
}

// Calls. The arguments follow room for the function and its `self`; each keyword's name comes before its value.

MG_SHARED mp_obj mg_invoke_method_on(mp_obj *arguments, mp_obj target, uint32_t name_and_counts, struct mg_known_method *known) {
    mg_find_method(arguments, target, name_and_counts >> 16, known);
    return mp_call_method(name_and_counts & 0xFF, name_and_counts >> 8 & 0xFF, arguments);
}

#define mg_invoke_method(target, name, count, keywords, ...) \
    mg_invoke_method_on((mp_obj[]){0, 0, __VA_ARGS__}, target, (uint32_t)(name) << 16 | (keywords) << 8 | (count), MG_KNOWN_METHOD)

MG_HELPER mp_obj mg_invoke_with(mp_obj target, uint32_t counts, mp_obj *arguments) {
    return mp_call(mg_box_object(target), counts, arguments + 1);
}

#define mg_invoke(target, count, keywords, ...) mg_invoke_with(target, (count) | (keywords) << 8, (mp_obj[]){0, __VA_ARGS__})

MG_INLINE uintptr_t mg_count_of(mp_obj count) {
    return MP_IS_SMALL_INT(count) ? MP_SMALL_INT_VALUE(count) : mp_to_word(count, MP_NATIVE_INT);
}

MG_HELPER uintptr_t mg_count_from(mp_obj clock) {
    return mg_count_of(mp_call(mg_box_object(clock), 0, (mp_obj[]){0} + 1));
}

// `name` is 0 if the target is the function itself.
MG_INLINE int64_t mg_read_clock(mp_obj target, int32_t name) {
    return (name ? mg_count_of(mg_invoke_method(target, name, 0, 0, )) : mg_count_from(target)) & (UINTPTR_MAX >> 2);
}

MG_HELPER mp_obj mg_load_attribute(mp_obj target, int32_t name) {
    return mp_load_attr(mg_box_object(target), mg_qstr(name));
}

MG_INLINE mg_nothing mg_store_attribute(mp_obj target, int32_t name, mp_obj value) {
    mp_store_attr(mg_box_object(target), mg_qstr(name), value);
    return 0;
}

MG_INLINE mp_obj mg_load_item(mp_obj target, mp_obj index) {
    return mp_subscript(mg_box_object(target), index, MP_LOAD);
}

MG_INLINE mg_nothing mg_store_item(mp_obj target, mp_obj index, mp_obj value) {
    mp_subscript(mg_box_object(target), index, value);
    return 0;
}

MG_HELPER mp_obj mg_built_in(int32_t name) {
    return mp_load_attr(mg_interpreter.builtins, mg_qstr(name));
}

// `super(cls, owner)`, which only the lookup of a method sees.
#define mg_super(type, cls, owner) ((mp_obj[4]){type, cls, owner})

// The interpreter puts a word of 2**30 or more on the heap. A PIO state machine also takes and gives words in buffers.

MG_INLINE bool mg_is_of_type(mp_obj object, int32_t name) {
    return object && MP_IS_POINTER(object) && (*(const struct mp_type **)object)->name == mg_qstr(name);
}

#define mg_exchange_word(...) mg_exchange_word_with(MG_KNOWN_METHOD, __VA_ARGS__)

MG_SHARED uint32_t mg_exchange_word_with(struct mg_known_method *known, mp_obj machine, int32_t method, uint32_t word, int32_t shift) {
    mg_sequence view = {mg_interpreter.view, 'I' | MP_VIEW_IS_WRITABLE, 1, &word};
    mg_invoke_method_on((mp_obj[]){0, 0, &view, MP_SMALL_INT(shift)}, machine, method << 16 | 2, known);
    return word;
}

// Tick counts.

MG_INLINE int64_t mg_ticks_diff(uintptr_t later, uintptr_t earlier) {
    return (intptr_t)((later - earlier + MG_TICKS_PERIOD / 2) % MG_TICKS_PERIOD) - (intptr_t)(MG_TICKS_PERIOD / 2);
}

MG_INLINE bool mg_is_interval(int64_t delta) {
    return delta > -(int64_t)(MG_TICKS_PERIOD / 2) && delta < (int64_t)(MG_TICKS_PERIOD / 2);
}

MG_INLINE int64_t mg_ticks_add(uintptr_t count, uintptr_t delta) {
    return (count + delta) % MG_TICKS_PERIOD;
}

// `machine.mem32` and the narrower two. Only a board's are plain addresses; elsewhere the object says what they mean.
// A register may start or end a transfer, so other memory is not moved across an access.

MG_INLINE int32_t mg_peek(mp_obj memory, uint32_t address, int32_t size) {
    if (!MG_BOARD) return mp_to_word(mg_load_item(memory, mg_box_int(address)), MP_NATIVE_INT);
    volatile void *at = (volatile void *)(uintptr_t)address;
    int32_t value = size == 1 ? *(volatile uint8_t *)at : size == 2 ? *(volatile uint16_t *)at : *(volatile int32_t *)at;
    mg_barrier();
    return value;
}

MG_INLINE mg_nothing mg_poke(mp_obj memory, uint32_t address, int32_t size, uint32_t value) {
    if (!MG_BOARD) return mg_store_item(memory, mg_box_int(address), mg_box_int(value));
    volatile void *at = (volatile void *)(uintptr_t)address;
    mg_barrier();
    if (size == 1) *(volatile uint8_t *)at = value;
    if (size == 2) *(volatile uint16_t *)at = value;
    if (size == 4) *(volatile uint32_t *)at = value;
    return 0;
}

MG_INLINE bool mg_is_board(void) {
    return MG_BOARD;
}
