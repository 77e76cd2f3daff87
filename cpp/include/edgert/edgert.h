// Everything but the driver monitor, which is in <edgert/dms/monitor.h>.
#pragma once

#include "edgert/error.h"
#include "edgert/frame.h"
#include "edgert/geometry.h"
#include "edgert/heads.h"
#include "edgert/isa.h"
#include "edgert/log.h"
#include "edgert/model.h"
#include "edgert/preprocess.h"
#include "edgert/recipe.h"
#include "edgert/session.h"
#include "edgert/sidecar.h"
#include "edgert/stream.h"
#include "edgert/task.h"
#include "edgert/tensor.h"
#include "edgert/version.h"
