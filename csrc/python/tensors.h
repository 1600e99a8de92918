/* A shortcut for the usual call on PyTorch's tensors, which Python code would slow by a third.
 * For anything unusual, errors included, these give up and gpuadd/_libraries.py takes over. */
#pragma once

#include "python/loans.h"

/* Takes torch.Tensor, its library, its exchange table and torch.empty_like. */
PyObject *ga_py_open_tensor_shortcut(PyObject *module, PyObject *arguments);

/* For reading. The loan is left as it was if this gives false. */
bool ga_borrow_tensor(ga_loan *loan, PyObject *object);

/* NULL, with no exception, if it gives up. */
PyObject *ga_make_tensor_like(PyObject *model, void **address);
