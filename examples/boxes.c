/* Prints what a detector finds in raw NV12 frames from standard input.
 *   cc boxes.c $(pkg-config --cflags --libs edgert) -o boxes
 *   ffmpeg -i street.mp4 -pix_fmt nv12 -f rawvideo - | ./boxes yolo11n.onnx 1280 720 */
#include <edgert/c.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc < 4) return fputs("usage: boxes MODEL WIDTH HEIGHT [NAME=VALUE...]\n", stderr), 2;
  edgert_frame frame = {.format = "nv12", .width = atoi(argv[2]), .height = atoi(argv[3])};
  const size_t width = frame.width, height = frame.height;
  frame.size = width * height + (width + 1) / 2 * 2 * ((height + 1) / 2);
  void* pixels = malloc(frame.size);
  if (!pixels || !frame.size) return fputs("WIDTH or HEIGHT is wrong\n", stderr), free(pixels), 2;
  frame.data = pixels;

  edgert_pipeline* pipeline;
  const char* const* settings = (const char* const*)argv + 4;
  const edgert_error* error = edgert_pipeline_open(EDGERT_C_VERSION, argv[1], settings, &pipeline);
  for (int number = 0; !error && fread(pixels, frame.size, 1, stdin) == 1; ++number) {
    const edgert_answer* found;
    error = edgert_pipeline_run(pipeline, &frame, &found);
    for (size_t i = 0; !error && i < found->count; ++i) {
      const edgert_item* one = &found->items[i];
      printf("frame %d: class %d %s %.3f at %.1f %.1f %.1f %.1f\n", number, one->index, one->label,
             one->score, one->box.x1, one->box.y1, one->box.x2, one->box.y2);
    }
    edgert_answer_free(found);
  }
  const int status = error ? 1 : 0;
  if (error) fprintf(stderr, "%s\n", error->message);
  edgert_error_free(error);
  edgert_pipeline_close(pipeline);
  edgert_shutdown();
  free(pixels);
  return status;
}
