/* A shortcut for the usual call on PyTorch's tensors, which Python code would slow by a third.
 * For anything unusual, errors included, these give up and gpuadd/_libraries.py takes over. */
#pragma once

#include "python/loans.h"

/* Takes torch.Tensor, its library, exchange table and allocator, and some attributes' names. */
PyObject *ga_py_open_tensor_shortcut(PyObject *module, PyObject *arguments);

/* For reading. The loan is left as it was if this gives false. */
bool ga_borrow_tensor(ga_loan *loan, PyObject *object);

/* With the model's dtype and GPU. NULL, with no exception, if it gives up. */
PyObject *ga_make_tensor(PyObject *model, const ga_resident_array *its, const ga_layout *layout,
                         void **address);
