// The tables in which the compiler describes a program to the binding. `binding.py` writes them.

#pragma once

#include "micropython.h"
#include "tick.h"

#define MG_EXPORT __attribute__((noinline))

enum {
    KIND_NONE, KIND_BOOL, KIND_INT, KIND_U32, KIND_FLOAT, KIND_ARRAY, KIND_BYTEARRAY, KIND_BYTES,
    KIND_TUPLE, KIND_TABLE, KIND_VALUE, KIND_RECORD, KIND_UNION,
};

struct type {
    uint16_t kind, size;
    uint16_t detail;        // an array's type code, a table's item type, or a class number
    uint16_t first, count;  // its members: the items of a tuple or value, or the options of a union
};

// A field, a parameter, an item or an option.
struct member {
    uint16_t name;  // an index into the module's interned strings
    uint16_t type, offset;
    uint16_t initial : 15;     // an index into `defaults`, or 0
    uint16_t is_required : 1;  // tick code reads this field without checking that it is set
};

struct record_class {
    uint16_t size, first, field_count;
    uint16_t sealed_count;  // after the fields: the methods and constants that were compiled in
};

// To the interpreter, a function. Unlike a built-in one it binds `self`, so a method needs no bytecode wrapper.
struct function {
    const struct mp_type *type;
    mp_call_slot *call;
};

struct tick {
    struct function function;
    void (*enter)(void *frame);
    uint16_t name, first, count, positional_count;  // its parameters; one more member is the result
    bool keeps_tables;                              // so they cannot be left on the stack
};

// All that the garbage collector must not free.
struct roots {
    mp_obj builtins, new_object, set_attribute;
    const struct mp_type *int_type, *float_type, *tuple_type, *bytes_type, *bytearray_type, *array_type;
    mp_obj int_limits[2], u32_limits[2];
    mg_record *globals;
    const struct mp_type *classes[];
};
_Static_assert(sizeof(struct roots) <= 16 * sizeof(void *), "the compiler reserves 16 words");

static struct mp_type function_type, record_type;
static mp_call_slot call_tick;
