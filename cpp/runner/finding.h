// Where the libraries and the face models are, when no flag or variable says.
#pragma once

#include <filesystem>
#include <vector>

#include "edgert/session_options.h"

namespace edgert::runner {

// The one that holds this program.
std::filesystem::path program_folder();

// Fills in what `options` and the environment leave open, from the wheels in Python's folders.
void find_libraries(SessionOptions& options);

// EDGERT_MODELS, those that were installed with the program, or the user's cache. Throws
// FileNotFound if there is no such folder.
std::filesystem::path find_face_models();

}  // namespace edgert::runner
