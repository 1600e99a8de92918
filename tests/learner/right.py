"""The right kernels that other tests borrow from tests/cases, and the headers of 16-bit floats."""

from learner import cases

HALF, BFLOAT = "#include <cuda_fp16.h>", "#include <cuda_bf16.h>"

CASES = {
    "a struct by value": cases.CASES["right_language/struct_by_value"],
    "function pointers": cases.CASES["right_language/function_pointers"],
    "a generic pointer": cases.CASES["right_language/generic_pointer"],
    "a local array, sorted": cases.CASES["right_language/local_array_sorted"],
    "recursion with a local array": cases.CASES["right_language/recursion_with_a_local_array"],
    "through shared memory": cases.CASES["right_adds/through_shared_memory"],
    "a spin lock": cases.CASES["right_cooperation/spin_lock"],
    "votes": cases.CASES["right_cooperation/votes"],
    "tiled matrix product": cases.CASES["right_cooperation/tiled_matrix_product"],
}
