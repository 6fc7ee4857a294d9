// MicroPython's function table for the host's library. The host program answers each call, as slots.py does.

#pragma once

#include "library.h"
#include "micropython.h"

#define MG_LIBRARY
#define MG_VISIBLE MG_EXPORT
#define MG_TICKS_PERIOD ((uintptr_t)1 << 30)  // a board's, as the stand-ins have

struct mg_handler {
    struct mg_handler *previous;
    mp_obj volatile raised;
    jmp_buf saved;
};

#define MG_PUSH(handler) ((handler)->previous = mg_handlers, mg_handlers = (handler), MG_SET_JUMP((handler)->saved))
#define MG_POP() (mg_handlers = mg_handlers->previous)
#define mg_innermost() mg_handlers

enum { MG_LOST, MG_ANSWERED, MG_RAISED };

// It is given a slot's number and arguments, and leaves the result or the exception in the first word.
MG_EXPORT int (*mg_host)(uintptr_t *words);
MG_EXPORT mp_obj mg_uncaught;

MG_EXPORT const char *mg_call_with_host(void (*entry)(void *), void *frame, void *globals, int (*host)(uintptr_t *)) {
    int (*const outer_host)(uintptr_t *) = mg_host;
    mg_host = host;
    const char *error = mg_call(entry, frame, globals);
    mg_host = outer_host;
    return error;
}

static __attribute__((noreturn)) void mg_unwind(mp_obj exception) {
    struct mg_handler *handler = mg_handlers;
    if (!handler) mg_uncaught = exception, mg_raise("");
    handler->raised = exception;
    MG_POP();
    MG_JUMP(handler->saved, 1);
}

static uintptr_t mg_ask(uintptr_t slot, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
    uintptr_t words[] = {slot, a, b, c, d};
    mg_is_ticking = 0;  // Ctrl-C must not jump out of the host's own code
    int outcome = mg_host(words);
    mg_is_ticking = 1;
    if (outcome == MG_LOST) mg_raise("H" "interrupted");
    if (outcome == MG_RAISED) mg_unwind((mp_obj)words[0]);
    return words[0];
}

#define MG_EACH_SLOT(apply) \
    apply(3) apply(4) apply(9) apply(10) apply(14) apply(15) apply(18) apply(19) apply(27) apply(28) apply(56) apply(58) apply(70) apply(71)
#define MG_DEFINE_SLOT(slot) \
    static uintptr_t mg_slot_##slot(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) { return mg_ask(slot, a, b, c, d); }
#define MG_LIST_SLOT(slot) [slot] = (void *)mg_slot_##slot,

MG_EACH_SLOT(MG_DEFINE_SLOT)
static void *const mg_slots[MP_SLOT_COUNT] = {(void *)6, (void *)14, (void *)30, [34] = (void *)mg_unwind, MG_EACH_SLOT(MG_LIST_SLOT)};
#define mg_fun_table mg_slots
