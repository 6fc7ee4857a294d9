// Runs ticks inside a host program, which calls `mg_call` and gets an error's text back instead of an exception.

#pragma once

#include <setjmp.h>

#include "tick.h"

#ifdef _WIN32
#define MG_EXPORT __declspec(dllexport)
#define MG_SET_JUMP setjmp
#define MG_JUMP longjmp
#else
#define MG_EXPORT __attribute__((visibility("default")))
#define MG_SET_JUMP _setjmp  // without saving the signal mask, which costs a system call
#define MG_JUMP _longjmp
#endif

// The caller holds CPython's global lock, so there is one call at a time.
static jmp_buf mg_way_out;
static const char *mg_error;

void mg_raise(const char *error) {
    mg_error = error;
    MG_JUMP(mg_way_out, 1);
}

MG_EXPORT const char *mg_call(void (*entry)(void *), void *frame, void *globals) {
    mg_globals = globals;
    if (MG_SET_JUMP(mg_way_out)) return mg_error;
    entry(frame);
    return NULL;
}
