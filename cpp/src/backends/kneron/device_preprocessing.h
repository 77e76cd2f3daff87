// A dongle can normalise a picture and lay it out by itself. Resizing stays on the host, since
// Kneron does not say which filter the dongle's has, so it could not be shown to equal a recipe's.
#pragma once

#include "backends/kneron/descriptors.h"
#include "edgert/recipe.h"

namespace edgert::kneron {

// All that a send needs but the pixels, which are 0-255 in the recipe's channel order. `recipe` has
// been fitted to the input. Throws InvalidInput if the dongle's arithmetic would differ from it.
ImageInput image_settings(const Recipe& recipe, const Node& input, const Chip& chip);

// True for the layouts that only a dongle can make.
bool needs_device_preprocessing(const Node& input);

}  // namespace edgert::kneron
