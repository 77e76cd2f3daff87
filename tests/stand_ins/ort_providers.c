// A stand-in for builds of ONNX Runtime that have other providers. It passes every call on to the
// real library, except those that add a provider, which it prints. The CPU then does the work under
// that provider's name. QNN alone is real: it is served by the plugin, as if it were built in.
//
// STAND_IN_ORT      the real library
// STAND_IN_QNN      the QNN plugin
// STAND_IN_VERSION  the release to claim
// STAND_IN_BROKEN   a provider whose libraries are missing
// STAND_IN_IDLE     a provider that takes no node
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSlots = 415, kFail = 1 };
// The first slot that each release from 1.20 lacks.
static const int kSlotsOfRelease[] = {285, 286, 318, 390, kSlots};

typedef const char* const* Texts;
typedef struct {
  void* const* (*get_api)(uint32_t);
  const char* (*get_version)(void);
} ApiBase;

static void* const* real;
static void* table[kSlots];
static void* env;
static const char* taker;  // Of the session that is being set up.
static char settings[4096];

#define REAL(slot, ...) ((void* (*)(__VA_ARGS__))real[slot])

static int is_set_to(const char* variable, const char* name) {
  return getenv(variable) != NULL && strcmp(getenv(variable), name) == 0;
}

static void* failure(const char* message) { return REAL(0, int, const char*)(kFail, message); }

static void* create_env(void* log, void* user, int level, const char* id, void** made) {
  void* status = REAL(4, void*, void*, int, const char*, void**)(log, user, level, id, made);
  env = *made;
  return status;
}

static void* create_session_options(void** made) {
  taker = NULL;
  return REAL(10, void**)(made);
}

static void* disable_memory_patterns(void* options) {
  puts("no memory patterns");
  return REAL(17, void*)(options);
}

static void* list_providers(Texts* names, int* count) {
  static const char* const kNames[] = {"TensorrtExecutionProvider", "CUDAExecutionProvider",
                                       "QNNExecutionProvider",      "CoreMLExecutionProvider",
                                       "NnapiExecutionProvider",    "DmlExecutionProvider",
                                       "XnnpackExecutionProvider",  "OpenVINOExecutionProvider",
                                       "CANNExecutionProvider",     "CPUExecutionProvider"};
  *names = kNames;
  *count = sizeof(kNames) / sizeof(*kNames);
  return NULL;
}

static void* do_nothing(void) { return NULL; }

static void* create_provider_options(void** made) {
  *made = settings;
  return NULL;
}

static void* update_provider_options(char* text, Texts keys, Texts values, size_t count) {
  text[0] = '\0';
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(keys[i], "bogus") == 0) return failure("Unknown provider option: \"bogus\".");
    const size_t used = strlen(text);
    snprintf(text + used, sizeof(settings) - used, " %s=%s", keys[i], values[i]);
  }
  return NULL;
}

static void* append(const char* name, const char* provider) {
  if (is_set_to("STAND_IN_BROKEN", name)) return failure("libvendor.so: cannot open");
  printf("%s%s\n", name, settings);
  if (taker == NULL && !is_set_to("STAND_IN_IDLE", name)) taker = provider;
  return NULL;
}

static void* append_cuda(void) { return append("CUDA", "CUDAExecutionProvider"); }
static void* append_tensorrt(void) { return append("TensorRT", "TensorrtExecutionProvider"); }
static void* append_cann(void) { return append("CANN", "CANNExecutionProvider"); }

void* OrtSessionOptionsAppendExecutionProvider_Nnapi(void* options, uint32_t flags) {
  (void)options;
  snprintf(settings, sizeof(settings), " flags=%u", flags);
  return append("NNAPI", "NnapiExecutionProvider");
}

static void* append_qnn(void* options, Texts keys, Texts values, size_t count) {
  static int registered;
  const char* const name = "QNNExecutionProvider";
  if (!registered++) REAL(301, void*, const char*, const char*)(env, name, getenv("STAND_IN_QNN"));
  void** devices = NULL;
  size_t device_count = 0;
  REAL(303, void*, void***, size_t*)(env, &devices, &device_count);
  while (strcmp(REAL(312, void*)(*devices), name) != 0) ++devices;
  return REAL(304, void*, void*, void**, size_t, Texts, Texts, size_t)(options, env, devices, 1,
                                                                       keys, values, count);
}

static void* append_by_name(void* options, const char* name, Texts keys, Texts values,
                            size_t count) {
  static const char* const kKnown[][2] = {{"CoreML", "CoreMLExecutionProvider"},
                                          {"DML", "DmlExecutionProvider"},
                                          {"XNNPACK", "XnnpackExecutionProvider"},
                                          {"OpenVINO", "OpenVINOExecutionProvider"}};
  if (strcmp(name, "QNN") == 0) return append_qnn(options, keys, values, count);
  for (size_t i = 0; i < sizeof(kKnown) / sizeof(*kKnown); ++i) {
    if (strcmp(name, kKnown[i][0]) != 0) continue;
    void* status = update_provider_options(settings, keys, values, count);
    return status != NULL ? status : append(name, kKnown[i][1]);
  }
  return failure("Unknown provider name.");
}

static void* provider_of(void* subgraph, const char** name) {
  *name = taker;
  return taker != NULL ? NULL : REAL(408, void*, const char**)(subgraph, name);
}

static const char* get_version(void) { return getenv("STAND_IN_VERSION"); }

static void* const* get_api(uint32_t version) {
  const ApiBase* (*get_base)(void) =
      dlsym(dlopen(getenv("STAND_IN_ORT"), RTLD_NOW | RTLD_LOCAL), "OrtGetApiBase");
  real = get_base()->get_api(24);
  memcpy(table, real, sizeof(table));
  table[4] = create_env;
  table[10] = create_session_options;
  table[17] = disable_memory_patterns;
  table[125] = list_providers;
  table[126] = table[174] = table[208] = table[224] = do_nothing;
  table[171] = table[205] = table[221] = create_provider_options;
  table[172] = table[206] = table[222] = update_provider_options;
  table[170] = append_tensorrt;
  table[204] = append_cuda;
  table[220] = append_cann;
  table[216] = append_by_name;
  table[408] = provider_of;
  for (int slot = kSlotsOfRelease[version - 20]; slot < kSlots; ++slot) table[slot] = abort;
  setvbuf(stdout, NULL, _IOLBF, 0);
  return table;
}

const ApiBase* OrtGetApiBase(void) {
  static const ApiBase kBase = {get_api, get_version};
  return &kBase;
}
