// A Linux program for qemu-user that lets the host read and write its memory and call its functions.
// It also has a function for each slot of MicroPython's table, which asks the host what to do.

#include <stdint.h>

enum { WRITE, READ, CALL, RETURN, DESCRIBE };  // what the host asks
enum { SLOT_COUNT = 80, RETURNED = SLOT_COUNT };

static int system_call(int number, int a, void *b, int c) {
#if defined(__xtensa__)
    enum { LINUX_READ = 12, LINUX_WRITE = 13 };
    register int result __asm__("a2") = number ? LINUX_WRITE : LINUX_READ, first __asm__("a6") = a;
    register void *second __asm__("a3") = b;
    register int third __asm__("a4") = c;
    __asm__ volatile("syscall" : "+r"(result) : "r"(first), "r"(second), "r"(third) : "memory");
#elif defined(__riscv)
    register int code __asm__("a7") = number ? 64 : 63, result __asm__("a0") = a, third __asm__("a2") = c;
    register void *second __asm__("a1") = b;
    __asm__ volatile("ecall" : "+r"(result) : "r"(code), "r"(second), "r"(third) : "memory");
#else
    register int code __asm__("r7") = number ? 4 : 3, result __asm__("r0") = a, third __asm__("r2") = c;
    register void *second __asm__("r1") = b;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(code), "r"(second), "r"(third) : "memory");
#endif
    return result;
}

// Stream 0 is read, and stream 1 written.
static void transfer(int stream, void *buffer, int size) {
    while (size) {
        int done = system_call(stream, stream, buffer, size);
        if (done <= 0) *(volatile int *)0 = 0;
        buffer = (char *)buffer + done, size -= done;
    }
}

typedef uint32_t Function(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t);
static Function *const slots[SLOT_COUNT];

static __attribute__((noinline)) uint32_t serve(void) {
    for (;;) {
        uint32_t words[7];
        transfer(0, words, sizeof words);
        if (words[0] == RETURN) return words[1];
        if (words[0] == DESCRIBE) transfer(1, (void *)slots, sizeof slots);
        if (words[0] == WRITE || words[0] == READ) transfer(words[0] == READ, (void *)words[1], words[2]);
        if (words[0] == CALL) {
            words[1] = ((Function *)words[1])(words[2], words[3], words[4], words[5], words[6]);
            words[0] = RETURNED;
            transfer(1, words, sizeof words);
        }
    }
}

#define TEN(apply, tens) \
    apply(tens##0) apply(tens##1) apply(tens##2) apply(tens##3) apply(tens##4) \
    apply(tens##5) apply(tens##6) apply(tens##7) apply(tens##8) apply(tens##9)
#define EVERY_SLOT(apply) TEN(apply, ) TEN(apply, 1) TEN(apply, 2) TEN(apply, 3) TEN(apply, 4) TEN(apply, 5) TEN(apply, 6) TEN(apply, 7)
#define DEFINE(number)                                                                         \
    static uint32_t slot_##number(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e) { \
        uint32_t words[7] = {number, a, b, c, d, e};                                           \
        transfer(1, words, sizeof words);                                                      \
        return serve();                                                                        \
    }
#define LIST(number) slot_##number,

EVERY_SLOT(DEFINE)
static Function *const slots[SLOT_COUNT] = {EVERY_SLOT(LIST)};

void mg_import(void) { serve(); }
