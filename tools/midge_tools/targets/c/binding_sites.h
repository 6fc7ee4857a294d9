// An exception that the interpreter raises under a tick gets a line of traceback for the tick code that called it.

#pragma once

enum { TRACEBACK_ENTRY = 3, HALF_WORD = 4 * sizeof(size_t) };  // words: the file, the line and the function

// With the heap locked there is no room, and the traceback stays as it is.
static void add_site(struct mp_exception *exception, uint32_t site) {
    if (exception->type->flags & MP_TYPE_IS_CLASS) exception = ((struct mp_instance *)exception)->built_in_base;
    size_t length = exception->traceback ? exception->traceback_sizes >> HALF_WORD : 0, longer = length + TRACEBACK_ENTRY;
    size_t *entries = mp_realloc(NULL, longer * sizeof *entries, true);
    if (!entries) return;
    for (size_t i = 0; i < length; i++) entries[i] = exception->traceback[i];
    entries[length] = mg_qstr(site >> 16);
    entries[length + 1] = site & 0xFFFF;
    entries[length + 2] = mg_qstr((site >> 16) + 1);
    exception->traceback = entries;
    exception->traceback_sizes = longer << HALF_WORD | longer;
}

static __attribute__((noinline)) void enter_noting_site(void (*enter)(void *), void *frame) {
    struct mg_handler handler;
    volatile uint32_t outer = mg_site;
    MG_KEEP_FLOATS();
    mg_site = 0;
    if (MG_PUSH(&handler)) {
        mp_obj exception = *(mp_obj volatile *)&handler.raised;
        if (mg_site) add_site(exception, mg_site);
        mg_site = outer;
        mp_raise_object(exception);
    }
    enter_tick(enter, frame);
    MG_POP();
    mg_site = outer;
}
