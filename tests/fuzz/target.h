/* A fuzz target is this one function. It aborts if what it is testing misbehaves. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Declares wrapped_NAME and real_NAME, for the linker's --wrap=NAME. */
#define WRAP(name)                                                \
	__typeof__(name) wrapped_##name __asm__("__wrap_" #name); \
	__typeof__(name) real_##name __asm__("__real_" #name)

#endif
