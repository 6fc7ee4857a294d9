// The RP2040's float arithmetic, comparisons, conversions and division, under the names of the Arm run-time ABI.
//
// Arithmetic rounds to nearest even and treats subnormals as zero, as the boot ROM's does (RP2040 datasheet, section
// 2.8.3.2). Sums and products of ordinary size are worked out here, which is quicker. The ROM does the rest, except
// that it takes NaN for infinity, so operands that are not finite go to rp2040.c.

    .syntax unified
    .thumb

// The hardware divider (datasheet, section 2.3.1.5). Writing an operand starts it, and results take 8 cycles.
#define SIO 0xD0000000
#define UNSIGNED_DIVIDEND 0x60
#define UNSIGNED_DIVISOR 0x64
#define SIGNED_DIVIDEND 0x68
#define SIGNED_DIVISOR 0x6C
#define QUOTIENT 0x70
#define REMAINDER 0x74
#define STATUS 0x78  // bit 1, DIRTY, is set by any write and cleared by reading the quotient

#define SIGN 0x80000000
#define INFINITE 0x7F800000

.macro entry name
    .global \name
    .hidden \name
    .type \name, %function
    .thumb_func
\name:
.endm

.macro function name
    .section .text.\name, "ax", %progbits
    .p2align 2
    entry \name
.endm

.macro end name
    .ltorg
    .size \name, . - \name
.endm

// A word that mg_chip_init fills with a ROM routine's address. The code is in RAM, and one load reaches its own pool.
.macro rom_address name
    .p2align 2
    .global \name
    .hidden \name
\name:
.L\name:
    .word 0
.endm

// Branch if r0 or r1 is infinite or NaN.
.macro unless_finite label
    ldr r2, =INFINITE
    movs r3, r2
    bics r2, r0
    beq \label
    bics r3, r1
    beq \label
.endm

.macro jump_to name
    ldr r2, =\name
    bx r2
.endm

// Branch if this call has interrupted a division. Leaves SIO in r2.
.macro if_divider_busy label
    ldr r2, =SIO
    ldr r3, [r2, #STATUS]
    lsrs r3, #2
    bcs \label
.endm

// Shift the mantissa of r1 right by r3 places. The bits that fall off go to the top of r2.
.macro align_smaller
    lsls r1, #9
    adds r1, #1
    movs r2, #9
    rors r1, r2  // the 1 becomes the leading bit
    movs r2, r1
    lsrs r1, r3
    rors r2, r3
    eors r2, r1
.endm

// Return the float r1, rounded by the fraction of a last place in r2. r0 must be zero.
.macro return_rounded
    lsls r2, #1  // the half goes to the carry
    beq .Lexact_or_tie
    adcs r0, r1
    bx lr
.endm

// The smaller operand's mantissa is added straight to the larger's bits. That is right unless the exponent changes.
function __aeabi_fsub
    ldr r2, =SIGN
    eors r1, r2
    entry __aeabi_fadd
    lsls r2, r0, #1
    lsls r3, r1, #1
    cmp r2, r3
    bhs 1f
    movs r3, r2  // put the larger in r0
    movs r2, r0
    movs r0, r1
    movs r1, r2
    lsls r2, r0, #1
1:  lsrs r2, #24
    lsrs r3, #24
    subs r3, r2, r3
    subs r2, #26
    cmp r2, #254 - 26
    bhs .Lextreme_sum  // with exponents from 26 to 253, the result is zero or normal
    cmp r3, #26
    bhs .Lreturn  // the smaller is too small to count
    movs r2, r0
    eors r2, r1
    bmi .Lopposite_signs

    align_smaller
    lsrs r3, r0, #23
    adds r1, r0
    lsrs r0, r1, #23
    subs r0, r3
    bne .Lgrown
    return_rounded
.Lgrown:  // halve the mantissa
    adds r3, #1
    lsls r3, #23
    subs r1, r3
    lsls r0, r1, #31
    lsrs r2, #1
    orrs r2, r0
    lsrs r1, #1
    adds r1, r3
    movs r0, #0
    return_rounded

.Lopposite_signs:
    align_smaller
    lsrs r3, r0, #23
    negs r2, r2
    sbcs r0, r1
    movs r1, r0
    lsrs r0, #23
    subs r0, r3
    bne .Lshrunk
    return_rounded
.Lshrunk:  // double the mantissa until it has its leading bit again
    subs r3, #1
    lsls r0, r3, #23
    subs r1, r0
    movs r0, r1
    orrs r0, r2
    beq .Lreturn
1:  subs r3, #1
    adds r2, r2
    adcs r1, r1
    lsrs r0, r1, #23
    beq 1b
    lsls r3, #23
    adds r1, r3
    movs r0, #0
    return_rounded

.Lexact_or_tie:
    bcc 1f
    lsrs r2, r1, #1  // a tie rounds up only from an odd mantissa
1:  adcs r0, r1
.Lreturn:
    bx lr

.Lextreme_sum:
    lsls r2, r0, #1
    bne 1f
    ands r0, r1  // two zeros
    bx lr
1:  unless_finite 2f
    ldr r2, .Lmg_rom_add
    bx r2
2:  jump_to mg_add_special
    rom_address mg_rom_add
end __aeabi_fsub
    .size __aeabi_fadd, . - __aeabi_fadd

// Return r12 plus the product r2 without its low `places` bits, rounded.
.macro return_product places
    lsls r3, r2, #33 - \places  // the bits below the half
    beq 2f
1:  lsrs r0, r2, #\places  // the half goes to the carry
    mov r1, r12
    adcs r0, r1
    bx lr
2:  muls r0, r1  // the 16 bits that r2 lacks may still make it more than a tie
    lsls r0, #16
    bne 1b
    lsrs r0, r2, #\places + 1
    bcs 1b
    lsrs r0, r2, #\places
    add r0, r12
    bx lr
.endm

function __aeabi_fmul
    ldr r3, =64 << 23
    adds r2, r0, r3
    adds r3, r1
    ands r2, r3
    lsls r2, #2
    bcc .Lextreme_product  // unless both exponents are from 64 to 191
    lsrs r2, r0, #23
    lsrs r3, r1, #23
    adds r2, r3  // the signs add too, modulo 2
    subs r2, #128  // the bias, and the 1 that the mantissa's leading bit will add
    uxtb r3, r2
    cmp r3, #253
    bhs .Lextreme_product
    lsls r2, #23
    mov r12, r2

    lsls r0, #9
    adds r0, #1
    movs r2, #9
    rors r0, r2  // 24 bits, times each byte of the other mantissa, gives the product's top 32 bits in r2
    uxtb r2, r1
    muls r2, r0
    lsrs r2, #8
    lsrs r3, r1, #8
    uxtb r3, r3
    muls r3, r0
    adds r2, r3
    lsrs r2, #8
    lsls r3, r1, #9
    lsrs r3, #25
    adds r3, #128
    muls r3, r0
    adds r2, r3
    bmi .Ltwo_or_more
    return_product 7
.Ltwo_or_more:
    ldr r3, =1 << 23
    add r12, r3
    return_product 8

.Lextreme_product:
    unless_finite 2f
    lsls r2, r0, #1
    beq 1f
    lsls r2, r1, #1
    beq 1f
    ldr r2, .Lmg_rom_multiply
    bx r2
1:  eors r0, r1  // zero
    lsrs r0, #31
    lsls r0, #31
    bx lr
2:  jump_to mg_multiply_special
    rom_address mg_rom_multiply
end __aeabi_fmul

function __aeabi_frsub
    ldr r2, =SIGN
    eors r0, r2
    b __aeabi_fadd
end __aeabi_frsub

function __aeabi_fdiv
    unless_finite 1f
    lsls r2, r1, #1
    lsrs r2, #24
    beq 1f  // the ROM makes 0 / 0 infinite
    if_divider_busy 2f
    ldr r2, .Lmg_rom_divide
    bx r2
1:  jump_to mg_divide_special
2:  ldr r3, .Lmg_rom_divide
    jump_to borrow_divider
    rom_address mg_rom_divide
end __aeabi_fdiv

function mg_sqrt
    ldr r2, =INFINITE
    cmp r0, r2
    bhs 1f  // infinite, NaN or negative
    ldr r2, .Lmg_rom_square_root
    bx r2
1:  jump_to mg_square_root_special
    rom_address mg_rom_square_root
end mg_sqrt

// Call r3, then put the divider back as the interrupted code left it. The pico-sdk's interrupts do the same for us.
    .section .text.borrow_divider, "ax", %progbits
    .p2align 2
    .type borrow_divider, %function
    .thumb_func
borrow_divider:
    push {r3-r7, lr}  // by the end of this, a division under way has finished
    ldr r2, =SIO
    ldr r4, [r2, #UNSIGNED_DIVIDEND]
    ldr r5, [r2, #UNSIGNED_DIVISOR]
    ldr r6, [r2, #REMAINDER]
    ldr r7, [r2, #QUOTIENT]
    blx r3
    ldr r2, =SIO
    str r4, [r2, #UNSIGNED_DIVIDEND]  // unsigned, or the results would be negated again when read
    str r5, [r2, #UNSIGNED_DIVISOR]
    str r6, [r2, #REMAINDER]
    str r7, [r2, #QUOTIENT]
    pop {r3-r7, pc}
end borrow_divider

// r0, r1 = r0 / r1, r0 % r1. The divisor must not be zero.
.macro division name, alias, dividend, divisor
function \name
    entry \alias
    if_divider_busy 1f
    str r0, [r2, #\dividend]
    str r1, [r2, #\divisor]
    .rept 4  // 8 cycles
    b 2f
2:
    .endr
    ldr r1, [r2, #REMAINDER]
    ldr r0, [r2, #QUOTIENT]
    bx lr
1:  ldr r3, =\name
    jump_to borrow_divider
end \name
    .size \alias, . - \alias
.endm

division __aeabi_idivmod, __aeabi_idiv, SIGNED_DIVIDEND, SIGNED_DIVISOR
division __aeabi_uidivmod, __aeabi_uidiv, UNSIGNED_DIVIDEND, UNSIGNED_DIVISOR

// Whether low < high (`holds` is lo) or low <= high (ls). Floats of one sign order as their bits do, or in reverse.
// It returns after the instruction `no` or `yes`.
.macro comparison name, low, high, holds, zeros, no="movs r0, #0", yes="movs r0, #1"
function \name
    ldr r2, =INFINITE
    movs r3, r0
    orrs r3, r1
    bmi 1f
    cmp \high, r2  // Both are positive. If only `low` is NaN, it fails the next test.
    bhi 3f
    cmp \low, \high
    b\holds 2f
3:  \no
    bx lr
1:  lsls r3, #1
    beq \zeros
    lsls r2, #1  // One is negative, so `low` must be.
    lsls r3, \low, #1
    bcc 3b
    cmp r3, r2
    bhi 3b
    lsls r3, \high, #1
    cmp r3, r2
    bhi 3b
    cmp \high, \low
    b\holds 2f
    \no
    bx lr
2:  \yes
    bx lr
end \name
.endm

// The result is left in the Z flag too, which back_ends/thumb.py relies on.
comparison __aeabi_fcmplt, r0, r1, lo, 3b
comparison __aeabi_fcmple, r0, r1, ls, 2f
comparison __aeabi_fcmpgt, r1, r0, lo, 3b
comparison __aeabi_fcmpge, r1, r0, ls, 2f

comparison mg_least, r1, r0, lo, 3b, " ", "movs r0, r1"
comparison mg_most, r0, r1, lo, 3b, " ", "movs r0, r1"

// Integer to float. r1 holds the sign and the exponent, less the 1 that the mantissa's leading bit will add.
function __aeabi_i2f
    cmp r0, #0
    bge 1f
    negs r0, r0
    ldr r1, =0x100 + 157
    b 2f
    entry __aeabi_ui2f
    cmp r0, #0
1:  beq 4f
    movs r1, #157
2:
    .irp places, 16, 8, 4, 2, 1
    lsrs r2, r0, #32 - \places
    bne 3f
    lsls r0, #\places
    subs r1, #\places
3:
    .endr
    lsls r1, #23
    lsls r2, r0, #25  // the bits below the half
    beq 5f
6:  lsrs r0, #8  // the half goes to the carry
    adcs r0, r1
4:  bx lr
5:  lsrs r2, r0, #9  // a tie rounds up only from an odd mantissa
    bcs 6b
    lsrs r0, #8
    adds r0, r1
    bx lr
end __aeabi_i2f
    .size __aeabi_ui2f, . - __aeabi_ui2f
