// `try`, over MicroPython's own chain of handlers. Only programs that use the interpreter or have a `try` include it.
// An error of tick code's own goes to a `try` of tick code as plain words, so no object is made for it.

#pragma once

#include "outside.h"

// An exception in hand: one of `ir.EXCEPTIONS`, which has only an `error`; a class and its argument, which has an
// empty one; or an object that the interpreter raised, which has none.
typedef struct {
    mp_obj raised, argument;
    const char *error;
    uint32_t place;  // as `mg_raise_at` takes it, or else as `mg_site` has it
} mg_caught;

#ifndef MG_LIBRARY
// Room for the registers or the `jmp_buf` of any port to the processor.
#if defined(__riscv)
enum { MG_SAVED_WORDS = 80 };
#elif defined(__xtensa__)
enum { MG_SAVED_WORDS = 24 };
#else
enum { MG_SAVED_WORDS = 42 };
#endif

struct mg_handler {
    struct mg_handler *previous;
    mp_obj raised;
    _Alignas(8) uintptr_t saved[MG_SAVED_WORDS];
};

// True when it returns for the second time. After that its caller may use only memory, and must not be inlined.
#define MG_PUSH(handler) (mp_set_jump ? (mp_push_handler(handler), mp_set_jump((handler)->saved)) : mp_push_handler(handler))
#define MG_POP() mp_pop_handler()

// The chain is the thread's own, and an interrupt's handler starts with a link of the interpreter's.
MG_INLINE struct mg_handler *mg_innermost(void) {
    struct mg_handler probe;
    mp_push_handler(&probe);
    mp_pop_handler();
    return probe.previous;
}
#endif

// MicroPython restores only some of the float registers that a function must keep.
#if defined(__ARM_FP) && defined(__thumb__)
#define MG_KEEP_FLOATS() __asm__ volatile("" ::: "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15")
#else
#define MG_KEEP_FLOATS() (void)0
#endif

struct mg_catcher {
    volatile uintptr_t mark;  // tells this image's handlers from any others
    mg_caught *volatile caught;
    struct mg_handler handler;
};

static struct mp_exception mg_signal;  // raised in the place of an error that has been left with its catcher

MG_INLINE uintptr_t mg_mark_of(const struct mg_catcher *catcher) {
    return ~(uintptr_t)catcher ^ (uintptr_t)&mg_signal << 3;
}

MG_INLINE void *mg_new_catcher(struct mg_catcher *catcher, mg_caught *caught) {
    MG_KEEP_FLOATS();
    catcher->mark = mg_mark_of(catcher);
    catcher->caught = caught;
    return catcher;
}

MG_SHARED bool mg_note_caught(struct mg_catcher *catcher) {
    catcher->mark = 0;
    if (catcher->handler.raised != &mg_signal) {
        *catcher->caught = (mg_caught){.raised = catcher->handler.raised, .place = mg_site};
        mg_site = 0;
    }
    mg_barrier();
    return true;
}

#define mg_catcher(caught) mg_new_catcher(__builtin_alloca_with_align(sizeof(struct mg_catcher), 128), caught)
#define mg_has_caught(catcher) (MG_UNLIKELY(MG_PUSH(&((struct mg_catcher *)(catcher))->handler) != 0) && mg_note_caught(catcher))

MG_INLINE mg_nothing mg_stop_catching(struct mg_catcher *catcher) {
    MG_POP();
    catcher->mark = 0;
    return 0;
}

// Returns only if the innermost handler is not tick code's.
MG_SHARED void mg_offer(mp_obj cls, mp_obj argument, const char *error, uint32_t place) {
    struct mg_handler *handler = mg_innermost();
    if (!handler) return;
    struct mg_catcher *catcher = (struct mg_catcher *)((char *)handler - offsetof(struct mg_catcher, handler));
    if (catcher->mark != mg_mark_of(catcher)) return;
    *catcher->caught = (mg_caught){cls, argument, error, place};
    mg_signal.type = mp_exception_type;
    mp_raise_object(&mg_signal);
}

static __attribute__((noreturn, noinline, cold, unused)) void mg_raise_class(mp_obj cls, mp_obj argument, uint32_t site) {
    if (MG_CATCHES) mg_offer(cls, argument, "", site);
    mp_obj exception = mp_call(cls, argument != NULL, &argument);
    mg_site = site;
    mp_raise_object(exception);
    __builtin_unreachable();
}

static __attribute__((noreturn, noinline, cold, unused)) void mg_raise_caught(mg_caught caught) {
    if (!caught.raised) mg_raise_at(caught.error, caught.place);
    if (caught.error) mg_raise_class(caught.raised, caught.argument, caught.place);
    mg_site = caught.place;
    mp_raise_object(caught.raised);
    __builtin_unreachable();
}

#define mg_raise_new(...) (mg_raise_class(__VA_ARGS__), 0)
#define mg_raise_again(...) (mg_raise_caught(__VA_ARGS__), 0)

MG_INLINE bool mg_has_class(mg_caught caught) {
    return caught.raised;
}

MG_HELPER bool mg_matches(mp_obj raised, mp_obj cls) {
    return mp_binary_op(MP_OP_EXCEPTION_MATCH, raised, mg_box_object(cls)) == mp_true;
}

MG_INLINE bool mg_is_of_class(mg_caught caught, mp_obj cls) {
    return mg_matches(caught.raised, cls);
}

MG_INLINE bool mg_is_among(mg_caught caught, int32_t letters) {
    return letters >> (caught.error[0] - 'A') & 1;
}

MG_INLINE mp_obj mg_argument_of(mg_caught caught, int32_t errno_name) {
    return caught.error ? mg_box_object(caught.argument) : mg_load_attribute(caught.raised, errno_name);
}

// A local that the body of a `try` assigns. The argument of `mg_cell` gives only its type.
#define mg_cell(typed) (&(__typeof__(*(typed))){0})
#define mg_cell_get(cell) (*(volatile __typeof__(*(cell)) *)(cell))
#define mg_cell_put(cell, ...) (*(volatile __typeof__(*(cell)) *)(cell) = (__VA_ARGS__), 0)
