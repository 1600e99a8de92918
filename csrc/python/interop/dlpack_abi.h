/* DLPack's structures, with the layout and the names of version 1.3 of its specification. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DLPACK_MAJOR_VERSION = 1, DLPACK_MINOR_VERSION = 3 };
enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAManaged = 13 };
enum { DLPACK_FLAG_BITMASK_READ_ONLY = 1, DLPACK_FLAG_BITMASK_IS_COPIED = 2 };

typedef struct {
    uint32_t major, minor;
} DLPackVersion;

typedef struct {
    void *data;
    struct {
        int32_t device_type, device_id;
    } device;
    int32_t ndim;
    struct {
        uint8_t code, bits;
        uint16_t lanes;
    } dtype;
    int64_t *shape, *strides; /* strides are in elements, and NULL for C order */
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

/* Each function gives 0, or sets a Python exception. None waits for anything. */
typedef struct DLPackExchangeAPI {
    struct {
        DLPackVersion version;
        const struct DLPackExchangeAPI *prev_api;
    } header;
    void (*managed_tensor_allocator)(void);
    int (*managed_tensor_from_py_object_no_sync)(void *object, DLManagedTensorVersioned **out);
    void (*managed_tensor_to_py_object_no_sync)(void);
    int (*dltensor_from_py_object_no_sync)(void *object, DLTensor *out); /* may be NULL */
    int (*current_work_stream)(int32_t device_type, int32_t device_id, void **stream);
} DLPackExchangeAPI;

_Static_assert(offsetof(DLTensor, shape) == 24 && sizeof(DLTensor) == 48, "as specified");
_Static_assert(offsetof(DLManagedTensorVersioned, dl_tensor) == 32, "as specified");
_Static_assert(offsetof(DLPackExchangeAPI, current_work_stream) == 48, "as specified");
