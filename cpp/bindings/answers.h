// Answers as Python objects, and back.
#pragma once

#include "convert.h"

namespace edgert::python {

// Classes, Detections or Mask, or for raw outputs a dict of arrays.
py::object to_python(Answer answer);
// Throws InvalidInput for anything else.
Answer to_answer(py::handle object);

void bind_answers(py::module_& module);
void bind_answer_pickles();

}  // namespace edgert::python
