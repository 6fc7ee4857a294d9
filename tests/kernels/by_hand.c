// The kernels of ticks.py as a C programmer would write them: no checks, and 32 bits wherever the data allow.
// A buffer is passed as its address and its length.

#include <stdint.h>

// Floats go straight to the boot ROM. These local names hide midge's own routines from this file.
uintptr_t rom_routines[7];

#define THROUGH_ROM(name, index) \
    ".thumb_func\n" #name ": ldr r2, =rom_routines\n ldr r2, [r2, #4 * " #index "]\n bx r2\n .ltorg\n"
__asm__(".section .text.through_rom\n.p2align 2\n" THROUGH_ROM(__aeabi_fadd, 0) THROUGH_ROM(__aeabi_fsub, 1)
        THROUGH_ROM(__aeabi_fmul, 2) THROUGH_ROM(__aeabi_fdiv, 3) THROUGH_ROM(rom_sqrt, 6));
float rom_sqrt(float);

void find_rom_routines(void) {
    typedef const uintptr_t *Lookup(uintptr_t table, uint32_t code);
    const uintptr_t *table = ((Lookup *)(uintptr_t) * (volatile uint16_t *)0x18)(*(volatile uint16_t *)0x16, 'S' | 'F' << 8);
    for (int i = 0; i < 7; i++) rom_routines[i] = table[i];
}

uint32_t crc_table[256];

void make_crc_table(void) {
    for (uint32_t n = 0; n < 256; n++) {
        uint32_t crc = n;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        crc_table[n] = crc;
    }
}

int crc16(const uint8_t *data, int n) {
    uint16_t crc = 0xFFFF;
    for (int i = 0; i < n; i++) {
        crc ^= data[i] << 8;
        for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}

uint32_t crc32(const uint8_t *data, int n) {
    uint32_t crc = 0xFFFFFFFF;
    for (int i = 0; i < n; i++) crc = crc_table[(crc ^ data[i]) & 0xFF] ^ crc >> 8;
    return ~crc;
}

uint32_t fnv1a(const uint8_t *data, int n) {
    uint32_t h = 0x811C9DC5;
    for (int i = 0; i < n; i++) h = (h ^ data[i]) * 0x01000193;
    return h;
}

void fir16(const int16_t *taps, int n_taps, const int16_t *signal, int n_signal, int16_t *out, int n) {
    for (int lag = 0; lag < n; lag++) {
        int32_t total = 0;
        for (int i = 0; i < n_taps; i++) total += taps[i] * signal[lag + i];
        out[lag] = total >> 15;
    }
}

void biquad16(int16_t *samples, int n, int b0, int b1, int a1, int a2) {
    int x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (int i = 0; i < n; i++) {
        int x = samples[i], y = (b0 * x + b1 * x1 + b0 * x2 - a1 * y1 - a2 * y2) >> 14;
        samples[i] = y;
        x2 = x1, x1 = x, y2 = y1, y1 = y;
    }
}

int smooth(const uint16_t *samples, int n, int gain) {
    int level = 0;
    for (int i = 0; i < n; i++) level += ((samples[i] << 4) - level) * gain >> 8;
    return level >> 4;
}

void scale_q16(int32_t *values, int n, int gain) {
    for (int i = 0; i < n; i++) values[i] = (int64_t)values[i] * gain >> 16;
}

void millivolts(const uint16_t *readings, int n, int32_t *out, int n_out) {
    for (int i = 0; i < n; i++) out[i] = (uint64_t)readings[i] * 3300 * 100 / 65535;
}

void fade(uint8_t *pixels, int n, const uint8_t *target, int n_target, int share) {
    for (int i = 0; i < n; i++) pixels[i] = (pixels[i] * (256 - share) + target[i] * share) >> 8;
}

void edges(const uint8_t *image, int n, uint8_t *out, int n_out, int width) {
    for (int at = 0; at < n - width - 1; at++) {
        int edge = __builtin_abs(image[at] - image[at + 1]) + __builtin_abs(image[at] - image[at + width]);
        out[at] = edge < 255 ? edge : 255;
    }
}

void blur(const uint8_t *image, int n, uint8_t *out, int n_out, int width, int height) {
    for (int y = 1; y < height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            int total = 0;
            for (int dy = -1; dy < 2; dy++) {
                for (int dx = -1; dx < 2; dx++) total += image[(y + dy) * width + x + dx];
            }
            out[y * width + x] = total / 9;
        }
    }
}

void rgb565(const uint8_t *rgb, int n, uint16_t *out, int n_out) {
    for (int i = 0, j = 0; i < n; i += 3, j++) out[j] = (rgb[i] & 0xF8) << 8 | (rgb[i + 1] & 0xFC) << 3 | rgb[i + 2] >> 3;
}

void histogram(const uint8_t *data, int n, int32_t *counts, int n_counts) {
    for (int i = 0; i < n; i++) counts[data[i]]++;
}

int checksum(const uint8_t *data, int n) {
    int total = 0;
    for (int i = 0; i < n; i++) total += data[i];
    return total;
}

void insertion_sort(int16_t *values, int n) {
    for (int i = 1; i < n; i++) {
        int key = values[i], j = i - 1;
        for (; j >= 0 && values[j] > key; j--) values[j + 1] = values[j];
        values[j + 1] = key;
    }
}

#define MULTIPLY(name, type)                                                              \
    void name(const type *a, int n_a, const type *b, int n_b, type *out, int n_out, int n) { \
        for (int i = 0; i < n; i++) {                                                     \
            for (int j = 0; j < n; j++) {                                                 \
                type total = 0;                                                           \
                for (int k = 0; k < n; k++) total += a[i * n + k] * b[k * n + j];         \
                out[i * n + j] = total;                                                   \
            }                                                                             \
        }                                                                                 \
    }

MULTIPLY(multiply_ints, int32_t)
MULTIPLY(multiply_floats, float)

void moving_sum(const uint16_t *samples, int n, uint16_t *window, int n_window, int32_t *out, int n_out) {
    int at = 0, total = 0;
    for (int i = 0; i < n; i++) {
        total += samples[i] - window[at];
        window[at] = samples[i];
        if (++at == n_window) at = 0;
        out[i] = total;
    }
}

void biquad(float *samples, int n, float b0, float b1, float a1, float a2) {
    float z1 = 0, z2 = 0;
    for (int i = 0; i < n; i++) {
        float x = samples[i], y = b0 * x + z1;
        z1 = b1 * x - a1 * y + z2;
        z2 = b0 * x - a2 * y;
        samples[i] = y;
    }
}

void pid(const float *errors, int n, float *out, int n_out, float kp, float ki, float kd) {
    float integral = 0, last = 0;
    for (int i = 0; i < n; i++) {
        float error = errors[i];
        integral += ki * error;
        integral = integral > 1.0f ? 1.0f : integral;
        integral = integral > -1.0f ? integral : -1.0f;
        out[i] = kp * error + integral + kd * (error - last);
        last = error;
    }
}

void integrate_gyro(const float *rates, int n, float *q, int n_q, float half_step) {
    float w = q[0], x = q[1], y = q[2], z = q[3];
    for (int i = 0; i < n; i += 3) {
        float a = rates[i] * half_step, b = rates[i + 1] * half_step, c = rates[i + 2] * half_step;
        float w1 = w - x * a - y * b - z * c, x1 = x + w * a + y * c - z * b;
        float y1 = y + w * b - x * c + z * a, z1 = z + w * c + x * b - y * a;
        float scale = 1.0f / rom_sqrt(w1 * w1 + x1 * x1 + y1 * y1 + z1 * z1);
        w = w1 * scale, x = x1 * scale, y = y1 * scale, z = z1 * scale;
    }
    q[0] = w, q[1] = x, q[2] = y, q[3] = z;
}
