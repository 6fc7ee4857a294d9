// A Linux program for qemu-user that lets the host read and write its memory and call its functions.
// It also has a function for each slot of MicroPython's table, which asks the host what to do.

#include <stdint.h>

enum { WRITE, READ, CALL, RETURN, DESCRIBE, RAISE };  // what the host asks
enum { SLOT_COUNT = 80, RETURNED = SLOT_COUNT, UNCAUGHT };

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

// MicroPython's chain of handlers. On Arm, pushing one saves the registers, but for the float ones; elsewhere setjmp does.
struct handler {
    struct handler *previous;
    uint32_t raised, saved[];
} *innermost;

int save_registers(uint32_t *saved), push_and_save(struct handler *handler);
__attribute__((noreturn)) void restore_registers(uint32_t *saved);

int push_handler(struct handler *handler) {
    handler->previous = innermost;
    innermost = handler;
    return 0;
}

static void pop_handler(void) {
    innermost = innermost->previous;
}

#if defined(__xtensa__)
// Calls this deep put the register windows of all earlier frames on the stack.
__attribute__((noinline)) int spill(volatile int depth) {
    return depth ? spill(depth - 1) ^ depth : 0;
}

static int (*volatile spill_windows)(int) = spill;

// A caller's first four registers lie below its callee's stack pointer, and its next four at the top of its own frame.
__attribute__((noinline)) int save_registers(uint32_t *saved) {
    uint32_t *stack, back;
    spill_windows(12);
    __asm__ volatile("or %0, a1, a1\n\tor %1, a0, a0" : "=r"(stack), "=r"(back));
    volatile uint32_t *low = stack - 4, *high = (uint32_t *)((uint32_t *)low[1])[-3] - 8;
    saved[0] = back, saved[1] = (uint32_t)stack, saved[2] = (uint32_t)high;
    for (int i = 0; i < 4; i++) saved[3 + i] = low[i], saved[7 + i] = high[i];
    return 0;
}

__attribute__((noinline)) void restore_registers(uint32_t *saved) {
    spill_windows(12);
    volatile uint32_t *low = (uint32_t *)saved[1] - 4, *high = (uint32_t *)saved[2];
    for (int i = 0; i < 4; i++) low[i] = saved[3 + i], high[i] = saved[7 + i];
    __asm__ volatile("or a0, %0, %0\n\tor a1, %1, %1\n\tmovi a2, 1\n\tretw" ::"r"(saved[0]), "r"(saved[1]) : "memory");
    __builtin_unreachable();
}
#elif defined(__riscv)
#define EACH_REGISTER(move)                                                                                      \
    move " ra, 0(a0)\n" move " sp, 4(a0)\n" move " s0, 8(a0)\n" move " s1, 12(a0)\n" move " s2, 16(a0)\n"        \
    move " s3, 20(a0)\n" move " s4, 24(a0)\n" move " s5, 28(a0)\n" move " s6, 32(a0)\n" move " s7, 36(a0)\n"     \
    move " s8, 40(a0)\n" move " s9, 44(a0)\n" move " s10, 48(a0)\n" move " s11, 52(a0)\n"

__attribute__((naked)) int save_registers(uint32_t *saved) {
    __asm__(EACH_REGISTER("sw") "li a0, 0\nret");
}

__attribute__((naked)) void restore_registers(uint32_t *saved) {
    __asm__(EACH_REGISTER("lw") "li a0, 1\nret");
}
#else
__attribute__((naked)) int push_and_save(struct handler *handler) {
    __asm__("add r1, r0, #8\nmov r12, sp\nstm r1, {r4-r12, lr}\nb push_handler");
}

__attribute__((naked)) void restore_registers(uint32_t *saved) {
    __asm__("ldm r0, {r4-r12, lr}\nmov sp, r12\nmov r0, #1\nbx lr");
}
#endif

typedef uint32_t Function(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t);
static Function *const slots[SLOT_COUNT];

static __attribute__((noinline)) uint32_t serve(void) {
    for (;;) {
        uint32_t words[7];
        transfer(0, words, sizeof words);
        if (words[0] == RETURN) return words[1];
        if (words[0] == DESCRIBE) {
#ifdef __arm__
            void *own[] = {push_and_save, pop_handler, 0};
#else
            void *own[] = {push_handler, pop_handler, save_registers};
#endif
            transfer(1, (void *)slots, sizeof slots);
            transfer(1, own, sizeof own);
        }
        if (words[0] == RAISE && innermost) {
            struct handler *handler = innermost;
            handler->raised = words[1];
            pop_handler();
            restore_registers(handler->saved);
        }
        if (words[0] == RAISE) words[0] = UNCAUGHT, transfer(1, words, sizeof words);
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
