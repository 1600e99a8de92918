/* The functions that the host's compiler calls before each of the program's loads and stores.
 *
 * A program that has managed or pinned memory is compiled as for ThreadSanitizer, and so is all
 * host code under `gpuadd exec`. These functions take the place of that tool's library. The
 * compiler leaves each atomic operation to them.
 *
 * This file is linked into the program itself, since a call into a library costs more than a check.
 */
#include "callbacks.h"
#include "watchpoints.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the compiler's names

void __tsan_init(void) {}

void __tsan_func_entry(void *caller) {}

void __tsan_func_exit(void) {}

void __tsan_vptr_update(void **pointer, void *value) {}

void __tsan_read_range(void *address, size_t size)
{
    gpuadd_check(address, size, GPUADD_READ);
}

void __tsan_write_range(void *address, size_t size)
{
    gpuadd_check(address, size, GPUADD_WRITE);
}

static void check_volatile(const volatile void *address, size_t size, int mode)
{
    if (mode == GPUADD_WRITE)
        gpuadd_note_flag_write();
    else
        gpuadd_note_flag_read();
    gpuadd_check(address, size, mode | GPUADD_VOLATILE);
}

static void check_update(const volatile void *address, size_t size)
{
    gpuadd_note_flag_read();
    check_volatile(address, size, GPUADD_WRITE);
}

#define ACCESS(name, check, size, mode)                                                            \
    void __tsan_##name##size(void *address)                                                        \
    {                                                                                              \
        check(address, size, mode);                                                                \
    }

#define ACCESSES(size)                                                                             \
    ACCESS(read, gpuadd_check, size, GPUADD_READ)                                                  \
    ACCESS(write, gpuadd_check, size, GPUADD_WRITE)                                                \
    ACCESS(volatile_read, check_volatile, size, GPUADD_READ)                                       \
    ACCESS(volatile_write, check_volatile, size, GPUADD_WRITE)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

/* Every atomic operation is sequentially consistent here, whatever order the program asks for. */

void __tsan_atomic_thread_fence(int order)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int order) {}

#define UPDATE(bits, name, builtin)                                                                \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value)     \
    {                                                                                              \
        check_update(address, sizeof value);                                                       \
        return __atomic_##builtin(address, value, __ATOMIC_SEQ_CST);                               \
    }

#define COMPARE_EXCHANGE(bits, strength)                                                           \
    bool __tsan_atomic##bits##_compare_exchange_##strength(                                        \
        uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t value)                   \
    {                                                                                              \
        check_update(address, sizeof value);                                                       \
        return __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST,      \
                                           __ATOMIC_SEQ_CST);                                      \
    }

#define ATOMICS(bits)                                                                              \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *address)                             \
    {                                                                                              \
        check_volatile(address, sizeof *address, GPUADD_READ);                                     \
        return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                         \
    }                                                                                              \
    UPDATE(bits, store, exchange_n)                                                                \
    UPDATE(bits, exchange, exchange_n)                                                             \
    UPDATE(bits, fetch_add, fetch_add)                                                             \
    UPDATE(bits, fetch_sub, fetch_sub)                                                             \
    UPDATE(bits, fetch_and, fetch_and)                                                             \
    UPDATE(bits, fetch_or, fetch_or)                                                               \
    UPDATE(bits, fetch_xor, fetch_xor)                                                             \
    UPDATE(bits, fetch_nand, fetch_nand)                                                           \
    COMPARE_EXCHANGE(bits, strong)                                                                 \
    COMPARE_EXCHANGE(bits, weak)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
