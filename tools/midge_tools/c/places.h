// Adds the file, the line and the function to an error's text. `places.py` writes the table that this reads.

#pragma once

enum { MG_SKIP = 251, MG_FUNCTION_NAME, MG_CLASS_NAME, MG_FILE_NAME, MG_FOLDER_NAME };

// An error that many lines raise. Each then takes only a small number and a call.
#define MG_FAILURE(name, text, first) \
    static __attribute__((noreturn, noinline, nomerge, cold, unused)) void name(uint32_t place) { mg_raise_at(text, first + place); }

static char mg_error_text[(MG_LONGEST_ERROR > 48 ? MG_LONGEST_ERROR : 48) + MG_PLACE_BYTES];  // tick.h has errors too

static __attribute__((noinline, minsize)) char *mg_append(char *end, const void *text) {
    for (const char *at = text; (*end = *at++);) end++;
    return end;
}

__attribute__((minsize)) void mg_raise_at(const char *error, uint32_t place) {
#if MG_CATCHES
    mg_offer(NULL, NULL, error, place);
#endif
    const uint8_t *at = mg_places, *names[4];
    uint32_t line = 0;
    for (;;) {
        unsigned byte = *at++;
        if (byte > MG_SKIP) {
            if (byte == MG_FILE_NAME) line = 0;
            names[MG_FOLDER_NAME - byte] = at;
            while (*at++) continue;
        } else {
            line += byte;
            if (byte < MG_SKIP && place-- == 0) break;
        }
    }
    char digits[8], *digit = digits + sizeof digits - 1;
    for (*digit = 0; line; line /= 10) *--digit = '0' + line % 10;
    const void *parts[] = {error, &" ("[!error[1]], names[0], names[1], ".py, line ", digit, ", in ", names[2], names[3], ")"};
    char *end = mg_error_text;
    for (unsigned i = 0; i < sizeof parts / sizeof *parts; i++) end = mg_append(end, parts[i]);
    mg_raise(mg_error_text);
}
