// The tables in which the compiler describes a program to the binding. `binding.py` writes them.

#pragma once

#include "micropython.h"
#include "tick.h"
#include "tick_slices.h"

#define MG_EXPORT __attribute__((noinline))
#define MG_VISIBLE

enum {
    KIND_NONE, KIND_BOOL, KIND_INT, KIND_U32, KIND_FLOAT, KIND_ARRAY, KIND_BYTEARRAY, KIND_BYTES,
    KIND_TUPLE, KIND_TABLE, KIND_VALUE, KIND_RECORD, KIND_UNION, KIND_HIDDEN, KIND_LIST,
    KIND_OUTSIDE,  // one of the interpreter's objects, or if its `detail` is 1, an int that may be a tick count
};

// A tuple whose `detail` is 1 is a list that tick code wrote out. With a `count` of 1, a table is a list too, and a
// buffer must be a memoryview.
// The program defines each width to suit its own tables, so that a member usually takes one word.
struct type {
    uint32_t kind : 4, size : SIZE_BITS;
    uint32_t detail : DETAIL_BITS;                    // an array's type code, a table's item type, or a class number
    uint32_t first : MEMBER_BITS, count : MEMBER_BITS;  // its members: the items of a tuple or value, or a union's options
    uint32_t label : LABEL_BITS;                      // where its name is in `labels`
};

// A field, a parameter, an item or an option.
struct member {
    uint32_t name : NAME_BITS;  // an index into the module's interned strings
    uint32_t type : TYPE_BITS, offset : SIZE_BITS;
    uint32_t initial : DEFAULT_BITS;  // an index into `defaults`, or 0
    // Tick code reads this field without checking that it is set; or an int given for this parameter is never rounded.
    uint32_t is_strict : 1;
};

struct record_class {
    uint32_t size : SIZE_BITS, first : MEMBER_BITS, field_count : COUNT_BITS;
    // In `name_hashes`: the real names of the fields that have aliases, then the methods and constants compiled in.
    uint32_t first_hash : HASH_BITS, alias_count : COUNT_BITS, hash_count : COUNT_BITS;
};

// The top three bytes of a name's hash, which are enough among the few names of one class.
struct short_hash {
    uint8_t high, middle, low;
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
    bool keeps_tables;                              // or memoryviews, so they cannot be left on the stack
    bool calls_out;                                 // to the interpreter's objects
};

struct spare_exception {
    struct mp_exception exception;
    struct { const struct mp_type *type; size_t length; mp_obj item; } arguments;
    mg_sequence text;  // a str has its layout
};

// All that the garbage collector must not free.
struct roots {
    mp_obj builtins, new_object, set_attribute, find_function;
    const struct mp_type *int_type, *float_type, *tuple_type, *bytes_type, *bytearray_type, *array_type;
    mp_obj int_limits[2], u32_limits[2];
    mg_record *globals;
    struct watch *watches;
    struct spare_exception spare;
    const struct mp_type *classes[];
};
_Static_assert(sizeof(struct roots) <= 27 * sizeof(void *), "the compiler reserves 27 words");

static struct mp_type function_type, record_type;
static mp_call_slot call_tick;
