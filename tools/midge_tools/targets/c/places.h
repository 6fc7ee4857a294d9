// Adds the file, the line and the function to an error's text. `places.py` writes the table that this reads.

#pragma once

enum { MG_SKIP = 27, MG_FOLDER_NAME, MG_FILE_NAME, MG_CLASS_NAME, MG_FUNCTION_NAME };
enum { MG_UNDERSCORE = 26, MG_OTHER_BYTE, MG_NAME_END };

// An error that many lines raise. Each then takes only a small number and a call.
#define MG_FAILURE(name, text, first) \
    static __attribute__((noreturn, noinline, nomerge, cold, unused)) void name(uint32_t place) { mg_raise_at(text, first + place); }

static char mg_error_text[(MG_LONGEST_ERROR > 48 ? MG_LONGEST_ERROR : 48) + MG_PLACE_BYTES];  // tick.h has errors too

static __attribute__((noinline, minsize)) unsigned mg_next_code(uint32_t *bit) {
    const uint8_t *bytes = mg_places + *bit / 8;
    unsigned code = (bytes[0] | bytes[1] << 8) >> *bit % 8 & 31;
    *bit += 5;
    return code;
}

// Zero at a name's end.
static __attribute__((noinline, minsize)) char mg_next_letter(uint32_t *bit) {
    unsigned code = mg_next_code(bit);
    if (code != MG_OTHER_BYTE) return code < MG_UNDERSCORE ? 'a' + code : code == MG_UNDERSCORE ? '_' : 0;
    code = mg_next_code(bit) << 5;
    return code | mg_next_code(bit);
}

__attribute__((minsize)) void mg_raise_at(const char *error, uint32_t place) {
#if MG_CATCHES
    mg_offer(NULL, NULL, error, place);
#endif
    uint32_t bit = 0, line = 0, names[4];
    for (;;) {
        unsigned code = mg_next_code(&bit);
        if (code > MG_SKIP) {
            if (code == MG_FILE_NAME) line = 0;
            names[code - MG_FOLDER_NAME] = bit;
            while (mg_next_letter(&bit)) continue;
        } else {
            line += code;
            if (code < MG_SKIP && place-- == 0) break;
        }
    }
    char *end = mg_error_text;
    while ((*end = *error++)) end++;
    for (const char *at = &" (\1\2.py, line \5, in \3\4)"[end == mg_error_text + 1]; (*end = *at); at++) {
        if (*at > 5) {
            end++;
        } else if (*at < 5) {
            while ((*end = mg_next_letter(&names[*at - 1]))) end++;
        } else {
            for (uint32_t rest = line; rest; rest /= 10) end++;
            for (char *digit = end; line; line /= 10) *--digit = '0' + line % 10;
        }
    }
    mg_raise(mg_error_text);
}
