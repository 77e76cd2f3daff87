/* The C interface, for C and for every language that can call it. It needs C99.
 *
 * A function that can fail returns null on success. Otherwise it returns an error, which the caller
 * frees, and sets its result to null. No exception leaves any function. */
#ifndef EDGERT_C_H
#define EDGERT_C_H

#include <stddef.h>
#include <stdint.h>

#include "edgert/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Pass this when opening. It tells the library which layout of these structures you compiled with;
 * a library that is older than that refuses. */
#define EDGERT_C_VERSION 1

/* The library's release, such as "0.1.0". */
EDGERT_API const char* edgert_version(void);

enum {
  EDGERT_FAILED = 1, /* For any cause but these. */
  EDGERT_INVALID_INPUT = 2,
  EDGERT_FILE_NOT_FOUND = 3,
  EDGERT_MODEL_ERROR = 4,
  EDGERT_DEVICE_UNAVAILABLE = 5,
  EDGERT_DEVICE_ERROR = 6, /* The device has been lost. */
  EDGERT_TIMEOUT = 7,
  EDGERT_OUT_OF_MEMORY = 8
};

typedef struct edgert_error {
  int32_t code;
  const char* message;
} edgert_error;

/* Like every function that frees or closes, it accepts null. */
EDGERT_API void edgert_error_free(const edgert_error* error);

/* A camera's buffer, which is read only during the call. Leave at zero what does not apply. */
typedef struct edgert_frame {
  const char* format; /* "nv12", "i420", "yuyv", "rgb", "bgr", "gray" and so on. */
  int32_t width;      /* As stored, before any rotation. */
  int32_t height;
  const void* data; /* One buffer, whose planes follow each other... */
  size_t size;
  const void* planes[3]; /* ...or else each plane's top row. */
  /* Bytes from row to row. Zero: no padding; but in one buffer, chroma follows the first stride. */
  ptrdiff_t strides[3];
  const char* matrix;    /* "bt601" (the default), "bt709" or "bt2020". */
  const char* range;     /* "limited" (the default for YUV) or "full". */
  int32_t bits;          /* The sensor's depth, for "gray16". */
  int32_t rotation;      /* Degrees clockwise to upright. */
  double pixel_aspect;   /* A stored pixel's width over its height. */
  int32_t has_timestamp; /* Tracks and the monitor go by time, so a recording needs it. */
  double timestamp;      /* Seconds. */
} edgert_frame;

/* Coordinates are in the frame's upright pixels. */
typedef struct edgert_box {
  double x1, y1, x2, y2;
} edgert_box;

typedef struct edgert_keypoint {
  double x, y, score;
} edgert_keypoint;

typedef struct edgert_tensor {
  const char* name;
  const char* dtype; /* "float32", "uint8" and so on. */
  size_t rank;
  const int64_t* shape;
  const void* data; /* Dense, in C order. */
  size_t size;      /* In bytes. */
} edgert_tensor;

struct edgert_answer;

/* A class, or a detection. A class has only the first three members. */
typedef struct edgert_item {
  int32_t index; /* The class's number. */
  float score;
  const char* label; /* Empty if the model has no labels. */
  edgert_box box;
  double angle;  /* Degrees clockwise about the box's centre. */
  int64_t track; /* -1 without tracking, and until the track is confirmed. */
  size_t keypoint_count;
  const edgert_keypoint* keypoints;
  const struct edgert_answer* then; /* The second model's answer, or null. */
} edgert_item;

enum { EDGERT_CLASSES = 1, EDGERT_DETECTIONS = 2, EDGERT_MASK = 3, EDGERT_TENSORS = 4 };

typedef struct edgert_answer {
  int32_t kind;
  size_t count;
  const edgert_item* items; /* Best first. */
  size_t tensor_count;
  /* The model's outputs. For a mask, one of uint8 (height, width): each pixel's class. */
  const edgert_tensor* tensors;
} edgert_answer;

/* Works out an instance's mask: a byte of 0 or 1 for each of the frame's upright pixels, row by
 * row. `size` must be their number. */
EDGERT_API const edgert_error* edgert_answer_mask(const edgert_answer* answer, size_t item,
                                                  uint8_t* pixels, size_t size);
/* With everything that it points to, and so not for a `then`. It may outlive its pipeline. */
EDGERT_API void edgert_answer_free(const edgert_answer* answer);

/* A model with its head. Several threads may run it at once. */
typedef struct edgert_pipeline edgert_pipeline;

/* `settings` is null, or a list of NAME=VALUE that ends with a null. The names are the keywords of
 * Python's Pipeline: {"head=min_score=0.5", "track=true", "device=cuda", NULL}. */
EDGERT_API const edgert_error* edgert_pipeline_open(int32_t c_version, const char* model,
                                                    const char* const* settings,
                                                    edgert_pipeline** pipeline);
EDGERT_API const edgert_error* edgert_pipeline_run(edgert_pipeline* pipeline,
                                                   const edgert_frame* frame,
                                                   const edgert_answer** answer);
/* Ends the tracks, as for a cut to another scene. */
EDGERT_API const edgert_error* edgert_pipeline_reset(edgert_pipeline* pipeline);
EDGERT_API void edgert_pipeline_close(edgert_pipeline* pipeline);

typedef struct edgert_event {
  const char* kind;  /* "sleep", "distraction" and so on. */
  const char* cause; /* Empty if it has none. */
  double start;
  double raised;
  double end; /* NaN while it lasts. */
} edgert_event;

typedef struct edgert_events {
  size_t count;
  const edgert_event* items;
} edgert_events;

/* What the driver monitor makes of one frame. A number that is not known is NaN. */
typedef struct edgert_state {
  int32_t alert; /* 0 to 3. */
  int32_t face;  /* 1 if the driver's face is seen. */
  edgert_box box;
  const char* eyes; /* "open", "closed" or "unknown". */
  double openness;
  double perclos;
  double yaw, pitch, roll; /* Degrees. */
  edgert_events events;    /* Raised by this frame. */
  edgert_events ended;     /* Ended by this frame. */
  edgert_events active;    /* Raised, now or earlier, and not yet ended. */
} edgert_state;

EDGERT_API void edgert_state_free(const edgert_state* state);

/* The driver monitor, for one camera. */
typedef struct edgert_monitor edgert_monitor;

/* The names in `settings` are the keywords of Python's Monitor: {"sleep_seconds=2", NULL}. */
EDGERT_API const edgert_error* edgert_monitor_open(int32_t c_version, const char* const* settings,
                                                   edgert_monitor** monitor);
/* A frame without a timestamp is taken to be captured now, on CLOCK_MONOTONIC. */
EDGERT_API const edgert_error* edgert_monitor_run(edgert_monitor* monitor,
                                                  const edgert_frame* frame,
                                                  const edgert_state** state);
/* Call it each second in which the camera sends nothing, with the time on the frames' clock. The
 * monitor then raises "degraded". */
EDGERT_API const edgert_error* edgert_monitor_silence(edgert_monitor* monitor, double timestamp,
                                                      const edgert_state** state);
/* The vehicle's speed, or NaN if it is unknown. Call it from any thread, for each reading. */
EDGERT_API const edgert_error* edgert_monitor_set_speed(edgert_monitor* monitor, double kmh);
/* Forgets the driver and every timer. */
EDGERT_API const edgert_error* edgert_monitor_reset(edgert_monitor* monitor);
EDGERT_API void edgert_monitor_close(edgert_monitor* monitor);

/* Call it before main() returns if a model ran on Ascend, whose library cannot end by itself. */
EDGERT_API void edgert_shutdown(void);

#ifdef __cplusplus
}
#endif

#endif
