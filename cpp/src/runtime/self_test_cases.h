// What recording a self-test and running one share.
#pragma once

#include <vector>

#include "edgert/head.h"
#include "edgert/model.h"
#include "manifest/stored_self_test.h"

namespace edgert::self_test {

// The stored head, on a model whose outputs may since have been renamed or quantized.
Head head_for(const Model& model, const Stored& stored);

// Each output as floats, in the units of the original.
std::vector<Tensor> values_of(const NamedTensors& outputs, const Head& head);

// Keeps in `each` as much of an answer as there is room for: two points and no instance masks.
void keep_answer(const Answer& answer, Case& each);
Answer kept_answer(const Case& each, HeadKind kind);

// Throws ModelError if the model fails the self-test that it carries.
void require_pass(const Model& model);

}  // namespace edgert::self_test
