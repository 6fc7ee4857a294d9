// The native module that MicroPython imports. A rewritten module takes its ticks from `tick(number)`, hands over
// its classes with `bind(number, cls)`, and its module-level buffers and instances with `share(number, object)`.
// `stub(key)` stands for a function that is loaded when it is called, and `base()` is the library's base class.
// `seal(owner, flags)` closes a module, a class or a constant list to the assignments that compiled code would never see.

#pragma once

// MicroPython's loader fills these in.
void *const *mg_fun_table;
const uint16_t *mg_qstr_table;
struct roots *mg_roots;

void mg_chip_init(void);

#pragma clang attribute push(__attribute__((minsize)), apply_to = function)

// A vehicle on a Cortex-M0+ keeps the commonest float routines in r8 to r11, through which a call is half as long and
// a cycle quicker. back_ends/thumb.py finds this table, and changes the calls in tick code.
MG_INLINE void enter_tick(void (*enter)(void *frame), void *frame) {
#if defined(MG_FOR_ROOM) && defined(__ARM_ARCH_6M__)
    void __aeabi_fmul(void), __aeabi_fadd(void), __aeabi_fcmplt(void), __aeabi_fsub(void);
    static void (*const routines[])(void) __asm__("mg_held_routines") = {__aeabi_fmul, __aeabi_fadd, __aeabi_fcmplt, __aeabi_fsub};
    __asm__ volatile(
        "mov\tr3, %0\n\tldm\tr3, {r0, r1, r2, r3}\n\tmov\tr8, r0\n\tmov\tr9, r1\n\tmov\tr10, r2\n\tmov\tr11, r3\n\t"
        "mov\tr0, %1\n\tblx\t%2"
        :: "l"(routines), "l"(frame), "l"(enter)
        : "r0", "r1", "r2", "r3", "r8", "r9", "r10", "r11", "r12", "lr", "cc", "memory"
    );
#else
    enter(frame);
#endif
}

#include "binding_convert.h"
#include "binding_records.h"
#include "binding_prebuilt.h"
#include "binding_seals.h"
#include "binding_views.h"
#include "binding_lists.h"
#ifdef MG_OUTSIDE
#include "binding_sites.h"
#endif

// The message is the tick's own buffer, which the next error overwrites. So the exception gets a copy; or with the
// heap locked, one that was set aside is raised, as MicroPython's own would be, but with its message.
void mg_raise(const char *error) {
    struct spare_exception *spare = &mg_roots->spare;
    mp_obj cls = mp_load_attr(mg_roots->builtins, QSTR(Q_IndexError + *error++ - 'A'));
    size_t length = 0;
    while (error[length]) length++;
    char *copy = mp_realloc(NULL, length + 1, true);
    if (copy) mp_raise(cls, __builtin_memcpy(copy, error, length + 1));
    *spare = (struct spare_exception){
        {cls, .arguments = &spare->arguments}, {mg_roots->tuple_type, 1, &spare->text}, {mp_str_type, 0, length, (void *)error}
    };
    mp_raise_object(spare);
    __builtin_unreachable();
}

static mp_obj call_tick(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    const struct tick *tick = self;
    const struct member *parameter = &members[tick->first];
    _Alignas(8) char frame[FRAME_BYTES + SCRATCH_BYTES];
    struct conversion conversion = {0, frame + FRAME_BYTES, frame + (tick->keeps_tables ? FRAME_BYTES : sizeof frame)};
    size_t keywords_used = 0;
    if (n_args > tick->positional_count) fail(Q_TypeError, "%q() is given too many arguments", QSTR(tick->name), 0, 0);
    for (size_t i = 0; i < tick->count; i++, parameter++) {
        mp_obj argument = i < n_args ? args[i] : NULL;
        conversion.name = QSTR(parameter->name);
        conversion.may_round = !parameter->is_strict;
        for (const mp_obj *pair = args + n_args; pair < args + n_args + 2 * n_kw; pair += 2) {
            if (!argument && pair[0] == MP_NAME(conversion.name)) {
                argument = pair[1];
                keywords_used++;
            }
        }
        if (argument) {
            from_python(parameter->type, argument, frame + parameter->offset, &conversion);
        } else if (parameter->initial) {
            __builtin_memcpy(frame + parameter->offset, defaults[parameter->initial], types[parameter->type].size);
        } else {
            fail(Q_TypeError, "%q() needs the argument '%q'", QSTR(tick->name), conversion.name, 0);
        }
    }
    if (keywords_used != n_kw) fail(Q_TypeError, "%q() is given an unknown or repeated keyword", QSTR(tick->name), 0, 0);
    if (WATCHES) check_watches();
#ifdef MG_OUTSIDE
    if (tick->calls_out) {
        enter_noting_site(tick->enter, frame);
    } else
#endif
    enter_tick(tick->enter, frame);
    return to_python(parameter->type, frame + parameter->offset, false);
}

// A module gives a key above the number. The host, which knows the image that it is driving, gives none.
static unsigned to_number(mp_obj handle, unsigned count, const uint16_t *keys) {
    uintptr_t key = (uintptr_t)MP_SMALL_INT_VALUE(handle) >> NUMBER_BITS;
    unsigned number = MP_SMALL_INT_VALUE(handle) & ((1 << NUMBER_BITS) - 1);
    if (!MP_IS_SMALL_INT(handle) || number >= count || (key && key != keys[number])) {
        throw(Q_ImportError, "this module is of another build");
    }
    return number;
}

static mp_obj get_tick(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 1);
    return (mp_obj)&ticks[to_number(args[0], TICK_COUNT, ticks_keys)];
}

static mp_obj builtin(unsigned name) {
    return mp_load_attr(mg_roots->builtins, QSTR(name));
}

// __repr__. Only the names of the fields are found here; midge/_repr.py does the rest.
static mp_obj represent(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 1);
    unsigned first = 0, count = 0;
    int number = class_number_of(type_of(args[0]));
    if (number >= 0) first = record_classes[number].first, count = record_classes[number].field_count;
    for (const struct type *type = types; type < types + sizeof types / sizeof *types; type++) {
        if (type->kind == KIND_VALUE && fits(type, args[0])) first = type->first, count = type->count;
    }
    struct mp_tuple *names = mp_new_tuple(count, NULL);
    for (unsigned i = 0; i < count; i++) names->items[i] = MP_NAME(QSTR(members[first + i].name));
    mp_obj arguments[] = {args[0], names};
    return mp_call(library_name(Q_midge__repr, Q_describe), 2, arguments);
}

static bool has_attribute(mp_obj object, unsigned name) {
    mp_obj question[] = {object, MP_NAME(QSTR(name))};
    return mp_call(builtin(Q_hasattr), 2, question) == mp_true;
}

static void add_hooks(mp_obj cls, bool has_record) {
    static const struct function hooks[] = {
        {&function_type, new_instance},
        {&function_type, get_attribute},
        {&function_type, set_attribute},
        {&function_type, delete_attribute},
    };
    static const struct function default_repr = {&function_type, represent};
    for (unsigned i = 0; has_record && i < sizeof hooks / sizeof *hooks; i++) {
        mp_store_attr(cls, QSTR(Q___new__ + i), (mp_obj)&hooks[i]);
    }
    if (!has_attribute(cls, Q___repr__)) mp_store_attr(cls, QSTR(Q___repr__), (mp_obj)&default_repr);
}

static mp_obj get_base(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    mp_obj base = library_name(Q_midge__parts, Q_Record);
    if (!has_attribute(base, Q___delattr__)) add_hooks(base, true);
    return base;
}

static mp_obj bind_class(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    bool keeps_first = n_args == 3;  // for a module that is freed, and may be imported again
    require_arguments(n_args - keeps_first, n_kw, 2);
    int number = to_number(args[0], CLASS_COUNT, classes_keys);
    if (keeps_first && mg_roots->classes[number]) return (mp_obj)mg_roots->classes[number];
    const struct mp_type *cls = args[1];
    if (type_of(args[1]) != mp_type_type || !(cls->flags & MP_TYPE_IS_CLASS)) throw(Q_TypeError, "expected a class");
    mg_roots->classes[number] = cls;
    add_hooks(args[1], number < RECORD_COUNT && !has_attribute(args[1], Q__midge_record));
    return args[1];
}

static mp_obj share_global(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 2);
    mg_record *globals = mg_roots->globals;
    unsigned bit = to_number(args[0], globals ? record_classes[globals->class_number].field_count : 0, shared_keys);
    set_field(globals, bit, args[1], QSTR(Q_share));
    return mp_none;
}

// In the place of a function that is kept in flash. midge/_parts finds it by its key.
struct stub {
    struct function function;
    mp_obj key;
};

static mp_obj call_stub(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    return mp_call(mp_call(mg_roots->find_function, 1, &((struct stub *)self)->key), n_args | n_kw << 8, args);
}

static mp_obj new_stub(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 1);
    if (!mg_roots->find_function) mg_roots->find_function = library_name(Q_midge__parts, Q_find);
    struct stub *stub = allocate(sizeof *stub);
    *stub = (struct stub){{&function_type, call_stub}, args[0]};
    return stub;
}

static mp_obj call_function(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    return ((const struct function *)self)->call(self, n_args, n_kw, args);
}

static mp_obj import(unsigned name) {
    return mp_import(QSTR(name), mp_none, MP_SMALL_INT(0));
}

mp_obj mg_import(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    static const struct function exported[] = {
        {&function_type, get_tick},
        {&function_type, bind_class},
        {&function_type, share_global},
        {&function_type, new_stub},
        {&function_type, get_base},
        {&function_type, seal},
        {&function_type, PREBUILT_KEY ? restore : NULL},
        {&function_type, PREBUILT_KEY ? release : NULL},
    };
    struct roots *roots = mg_roots;
    mg_chip_init();
    function_type = (struct mp_type){mp_type_type, MP_TYPE_BINDS_SELF, QSTR(Q_function), .call = 1, .slots = {call_function}};
    record_type = (struct mp_type){mp_type_type, 0, QSTR(Q__midge_record)};
    roots->builtins = import(Q_builtins);
    roots->new_object = mp_load_attr(builtin(Q_object), QSTR(Q___new__));
    roots->set_attribute = mp_load_attr(builtin(Q_object), QSTR(Q___setattr__));
    roots->int_type = builtin(Q_int);
    roots->float_type = builtin(Q_float);
    roots->tuple_type = builtin(Q_tuple);
    roots->bytes_type = builtin(Q_bytes);
    roots->bytearray_type = builtin(Q_bytearray);
    roots->array_type = mp_load_attr(import(Q_array), QSTR(Q_array));
    if (MG_VIEWS) memoryview_type = builtin(Q_memoryview);
    if (LISTS) define_list_types();
    roots->int_limits[0] = mp_from_word((intptr_t)INT32_MIN, MP_NATIVE_INT);
    roots->int_limits[1] = mp_from_word(INT32_MAX, MP_NATIVE_INT);
    roots->u32_limits[0] = MP_SMALL_INT(0);
    roots->u32_limits[1] = mp_from_word(UINT32_MAX, MP_NATIVE_UINT);
#ifdef MG_OUTSIDE
    mg_interpreter = (__typeof__(mg_interpreter)){roots->builtins, roots->bytes_type, builtin(Q_memoryview)};
#endif
    if (GLOBALS_CLASS >= 0) mg_globals = roots->globals = new_record(GLOBALS_CLASS, mp_none);
    for (unsigned i = 0; i < sizeof exported / sizeof *exported - 2 * !PREBUILT_KEY; i++) {
        mp_store_global(QSTR(Q_tick + i), (mp_obj)&exported[i]);
    }
    return mp_none;
}

#pragma clang attribute pop
