/* DLPack's structures, as version 1.3 of its specification lays them out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 3 };
enum { DL_CUDA = 2, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for C order */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* Each function gives 0, or sets a Python exception. None waits for anything. */
typedef struct dl_table {
    uint32_t major, minor;
    const struct dl_table *older;
    void (*allocate)(void);
    int (*lend_managed)(void *object, dl_versioned **managed);
    void (*make_object)(void);
    int (*describe)(void *object, dl_tensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_table;

_Static_assert(offsetof(dl_tensor, shape) == 24 && sizeof(dl_tensor) == 48, "DLTensor");
_Static_assert(offsetof(dl_legacy, deleter) == 56, "DLManagedTensor");
_Static_assert(offsetof(dl_versioned, tensor) == 32, "DLManagedTensorVersioned");
_Static_assert(offsetof(dl_table, current_stream) == 48, "DLPackExchangeAPI");
