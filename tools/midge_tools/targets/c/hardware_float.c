// For a chip that has an instruction for every float operation.

float mg_sqrt(float x) { return __builtin_sqrtf(x); }

void mg_chip_init(void) {}
