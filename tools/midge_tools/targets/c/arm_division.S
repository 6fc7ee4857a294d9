// 64-bit division under the Arm run-time ABI. It returns r0:r1, r2:r3 = quotient, remainder, which C cannot.

    .syntax unified
    .thumb

.macro long_division name, helper
    .section .text.\name, "ax", %progbits
    .p2align 1
    .global \name
    .hidden \name
    .type \name, %function
    .thumb_func
\name:
    push {r4, lr}
    sub sp, #16
    add r4, sp, #8
    str r4, [sp]
    bl \helper
    ldr r2, [sp, #8]
    ldr r3, [sp, #12]
    add sp, #16
    pop {r4, pc}
.endm

long_division __aeabi_ldivmod, mg_divide_long
long_division __aeabi_uldivmod, mg_divide_unsigned_long
