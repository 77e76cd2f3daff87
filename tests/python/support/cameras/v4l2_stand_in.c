/* A stand-in for a V4L2 webcam at /dev/video-stand-in, loaded with LD_PRELOAD. It is built with the
 * kernel's header, so it also checks the sizes and offsets that Python uses. Its rows are padded,
 * frame 2 is flagged as damaged, frame 3 is short and frame 4 is skipped. It is plugged in while
 * the file $CAMERA_PLUG exists. $CAMERA_JPEG is its picture as a JPEG. With $CAMERA_FIELD it is
 * interlaced: that is its order of fields, unless it is asked for the one in $CAMERA_OTHER_FIELD.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { kBuffers = 3, kBufferBytes = 1 << 16, kPadding = 32 };
static const unsigned kFormats[] = {V4L2_PIX_FMT_SBGGR8, V4L2_PIX_FMT_YUV420, V4L2_PIX_FMT_MJPEG};

static int camera = -1, memory = -1;
static unsigned queued, sequence, rate;
static struct v4l2_pix_format mode;

static int fail(int code) {
  errno = code;
  return -1;
}

static int plugged(void) { return access(getenv("CAMERA_PLUG"), F_OK) == 0; }

static unsigned choose_field(unsigned asked) {
  const char* usual = getenv("CAMERA_FIELD");
  const char* other = getenv("CAMERA_OTHER_FIELD");
  if (other != NULL && atoi(other) == (int)asked) return asked;
  return usual != NULL ? atoi(usual) : V4L2_FIELD_NONE;
}

static void set_mode(unsigned format, unsigned width, unsigned field) {
  width = width > 64 ? 128 : 64;
  mode = (struct v4l2_pix_format){.width = width,
                                  .height = width / 2,
                                  .pixelformat = format,
                                  .field = choose_field(field),
                                  .bytesperline = width + kPadding,
                                  .colorspace = V4L2_COLORSPACE_REC709,
                                  .quantization = V4L2_QUANTIZATION_FULL_RANGE};
  rate = 30;
}

/* Y, U, V = 120, 90, 170, with padding of 255. */
static unsigned draw(unsigned char* pixels) {
  if (mode.pixelformat == V4L2_PIX_FMT_MJPEG) {
    const int file = open(getenv("CAMERA_JPEG"), O_RDONLY);
    const unsigned size = read(file, pixels, kBufferBytes);
    close(file);
    return size;
  }
  unsigned char* row = memset(pixels, 255, kBufferBytes);
  for (int plane = 0; plane < 3; ++plane) {
    const int shift = plane > 0;
    for (unsigned y = 0; y < mode.height >> shift; ++y, row += mode.bytesperline >> shift)
      memset(row, (int[]){120, 90, 170}[plane], mode.width >> shift);
  }
  return row - pixels;
}

static int dequeue(struct v4l2_buffer* buffer) {
  static unsigned char pixels[kBufferBytes];
  unsigned long long ticks;
  if (buffer->memory != V4L2_MEMORY_MMAP || queued == 0) return fail(EINVAL);
  if (read(camera, &ticks, sizeof ticks) < 0) return -1;
  buffer->index = __builtin_ctz(queued);
  queued &= queued - 1;
  buffer->sequence = sequence += sequence == 3 ? 2 : 1;
  buffer->bytesused = draw(pixels) - (sequence == 3 ? 100 : 0);
  buffer->field = mode.field;
  buffer->flags = sequence == 2 ? V4L2_BUF_FLAG_ERROR : 0;
  return pwrite(memory, pixels, kBufferBytes, buffer->index * kBufferBytes) < 0 ? -1 : 0;
}

static int answer(unsigned request, void* argument) {
  struct v4l2_fmtdesc* format = argument;
  struct v4l2_frmsizeenum* size = argument;
  struct v4l2_pix_format* pixels = &((struct v4l2_format*)argument)->fmt.pix;
  struct v4l2_fract* period = &((struct v4l2_streamparm*)argument)->parm.capture.timeperframe;
  struct v4l2_buffer* buffer = argument;
  const struct timespec tick = {0, 1000000000 / rate};
  switch (request) {
    case VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities = V4L2_CAP_DEVICE_CAPS;
      ((struct v4l2_capability*)argument)->device_caps =
          V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case VIDIOC_ENUM_FMT:
      if (format->index > 2) return fail(EINVAL);
      format->pixelformat = kFormats[format->index];
      return 0;
    case VIDIOC_ENUM_FRAMESIZES:
      size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
      size->discrete = (struct v4l2_frmsize_discrete){64 << size->index, 32 << size->index};
      return size->index > 1 ? fail(EINVAL) : 0;
    case VIDIOC_S_FMT:
      set_mode(pixels->pixelformat, pixels->width, pixels->field); /* Falls through. */
    case VIDIOC_G_FMT:
      *pixels = mode;
      return 0;
    case VIDIOC_S_PARM: /* As over USB, only compressed frames come faster. */
      rate = mode.pixelformat == V4L2_PIX_FMT_MJPEG && period->denominator > 45 ? 60 : 30;
      /* Falls through. */
    case VIDIOC_G_PARM:
      *period = (struct v4l2_fract){1, rate};
      return 0;
    case VIDIOC_REQBUFS:
      ((struct v4l2_requestbuffers*)argument)->count = kBuffers;
      return ftruncate(memory, kBuffers * kBufferBytes);
    case VIDIOC_QUERYBUF:
      buffer->length = kBufferBytes;
      buffer->m.offset = buffer->index * kBufferBytes;
      return 0;
    case VIDIOC_QBUF:
      queued |= 1U << buffer->index;
      return 0;
    case VIDIOC_DQBUF:
      return dequeue(buffer);
    case VIDIOC_STREAMON:
      return timerfd_settime(camera, 0, &(struct itimerspec){tick, tick}, NULL);
    case VIDIOC_STREAMOFF:
      return 0;
    default:
      return fail(ENOTTY);
  }
}

#define NEXT(function, symbol) ((__typeof__(&function))dlsym(RTLD_NEXT, symbol))

int on_open(const char* path, int flags, int permissions) __asm__("open64");
int on_open(const char* path, int flags, int permissions) {
  if (strcmp(path, "/dev/video-stand-in") != 0)
    return NEXT(on_open, "open64")(path, flags, permissions);
  if (!plugged()) return fail(ENOENT);
  if (memory < 0) memory = memfd_create("camera", MFD_CLOEXEC);
  queued = sequence = 0;
  set_mode(kFormats[0], 64, V4L2_FIELD_ANY);
  return camera = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
}

int on_close(int file) __asm__("close");
int on_close(int file) {
  if (file == camera) camera = -1;
  return NEXT(on_close, "close")(file);
}

int on_ioctl(int file, unsigned long request, void* argument) __asm__("ioctl");
int on_ioctl(int file, unsigned long request, void* argument) {
  if (file != camera || file < 0) return NEXT(on_ioctl, "ioctl")(file, request, argument);
  return plugged() ? answer(request, argument) : fail(ENODEV);
}

void* on_mmap(void* at, size_t size, int access, int flags, int file,
              off_t offset) __asm__("mmap64");
void* on_mmap(void* at, size_t size, int access, int flags, int file, off_t offset) {
  return mmap(at, size, access, flags, file == camera && file >= 0 ? memory : file, offset);
}
