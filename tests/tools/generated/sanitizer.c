// Runs the ticks of a sanitized library, for sanitizer.py. Their objects lie in a file that both processes map.
// All of it is poisoned but the exact bytes of each object.

#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

// The CPU time after which a tick is ended, since a wrong proof can make a loop endless.
static const struct itimerval most_time = {.it_value.tv_sec = 1}, no_limit;
enum { ANSWERED = 1, RAISED };  // as in library_outside.h

static void *library;

static uintptr_t number(void) {
    uintptr_t value;
    if (scanf("%lu", &value) != 1) exit(1);
    return value;
}

static void *symbol(void) {
    char name[64];
    if (scanf("%63s", name) != 1) exit(1);
    return dlsym(library, name);
}

// Prints the tick's error, if it has one, or `!` and the interpreter's exception.
static void call(void) {
    const char *(*run)(void *, uintptr_t, uintptr_t) = dlsym(library, "mg_call");
    void *entry = symbol();
    uintptr_t frame = number(), globals = number();
    setitimer(ITIMER_VIRTUAL, &most_time, NULL);
    const char *error = run(entry, frame, globals);
    setitimer(ITIMER_VIRTUAL, &no_limit, NULL);
    if (error && !*error) printf("!%lu\n", *(uintptr_t *)dlsym(library, "mg_uncaught"));
    else puts(error ? error : "");
}

// Obeys commands until one answers a call of the interpreter.
static int obey(uintptr_t *answer) {
    char command[16];
    while (fflush(stdout), scanf("%15s", command) == 1) {
        if (!strcmp(command, "call")) call();
        else if (!strcmp(command, "find")) printf("%lu\n", (uintptr_t)symbol());
        else if (!strcmp(command, "answer")) return *answer = number(), ANSWERED;
        else if (!strcmp(command, "raise")) return *answer = number(), RAISED;
        else {
            uint8_t *at = (uint8_t *)number();
            uintptr_t operand = number();
            if (!strcmp(command, "poison")) ASAN_POISON_MEMORY_REGION(at, operand);
            if (!strcmp(command, "unpoison")) ASAN_UNPOISON_MEMORY_REGION(at, operand);
            if (!strcmp(command, "write")) *at = operand;
            if (!strcmp(command, "read")) {
                while (operand--) printf("%d ", *at++);
                puts("");
            }
        }
    }
    exit(0);
}

static int ask_host(uintptr_t *words) {
    printf("?%lu %lu %lu %lu %lu\n", words[0], words[1], words[2], words[3], words[4]);
    return obey(words);
}

// The arguments are the library, the file's descriptor, and its size.
int main(int count, char **arguments) {
    if (!(library = dlopen(arguments[1], RTLD_NOW))) return fputs(dlerror(), stderr), 1;
    int (**host)(uintptr_t *) = dlsym(library, "mg_host");
    if (host) *host = ask_host;
    size_t size = atol(arguments[3]);
    int sharing = MAP_SHARED | MAP_FIXED_NOREPLACE;
    void *memory = mmap((void *)ADDRESS, size, PROT_READ | PROT_WRITE, sharing, atoi(arguments[2]), 0);
    if (memory == MAP_FAILED) return perror("mmap"), 1;
    ASAN_POISON_MEMORY_REGION(memory, size);
    obey(NULL);
}
