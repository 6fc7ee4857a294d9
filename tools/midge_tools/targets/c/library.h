// Runs ticks inside a host program, which calls `mg_call` and gets an error's text back instead of an exception.

#pragma once

#include <setjmp.h>
#include <signal.h>

#include "tick.h"
#include "tick_slices.h"

#ifdef _WIN32
#define MG_EXPORT __declspec(dllexport)
#define MG_SET_JUMP setjmp
#define MG_JUMP longjmp
#else
#include <pthread.h>
#define MG_EXPORT __attribute__((visibility("default")))
#define MG_SET_JUMP _setjmp  // without saving the signal mask, which costs a system call
#define MG_JUMP _longjmp
#endif

// The caller holds CPython's global lock, so a call can start during another only while that has called the host.
static jmp_buf *mg_way_out;
static struct mg_handler *mg_handlers;  // of `try`, from the innermost
static const char *volatile mg_error;
static volatile sig_atomic_t mg_is_ticking;

void mg_raise(const char *error) {
    mg_error = error;
    MG_JUMP(*mg_way_out, 1);
}

MG_EXPORT const char *mg_call(void (*entry)(void *), void *frame, void *globals) {
    jmp_buf way_out, *const outer_way_out = mg_way_out;
    struct mg_handler *const outer_handlers = mg_handlers;
    void *const outer_globals = mg_globals;
    mg_way_out = &way_out, mg_handlers = NULL, mg_globals = globals;
    if (!MG_SET_JUMP(way_out)) {
        mg_is_ticking = 1;
        entry(frame);
        mg_error = NULL;
    }
    mg_is_ticking = 0;
    mg_way_out = outer_way_out, mg_handlers = outer_handlers, mg_globals = outer_globals;
    return mg_error;
}

// CPython only notes Ctrl-C, to act on it when control returns, and an endless loop never returns it.
// While watching, Ctrl-C also leaves the tick.
#ifdef _WIN32
MG_EXPORT void mg_watch_for_interrupt(bool is_on) {}
#else
static struct sigaction mg_host_action;
static pthread_t mg_ticking_thread;

static void mg_on_interrupt(int number) {
    mg_host_action.sa_handler(number);
    if (mg_is_ticking && pthread_equal(pthread_self(), mg_ticking_thread)) mg_raise("H" "interrupted");
}

MG_EXPORT void mg_watch_for_interrupt(bool is_on) {
    struct sigaction now, own = {.sa_handler = mg_on_interrupt, .sa_flags = SA_NODEFER};
    sigaction(SIGINT, NULL, &now);
    if (now.sa_handler == mg_on_interrupt) {
        if (!is_on) sigaction(SIGINT, &mg_host_action, NULL);
    } else if (is_on && now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN && !(now.sa_flags & SA_SIGINFO)) {
        mg_host_action = now;
        mg_ticking_thread = pthread_self();
        sigaction(SIGINT, &own, NULL);
    }
}
#endif
