/* Multiplies a 3x3x150x150 tensor in place by a 3x3x150x1 tensor, with a fused ReLU.
 * Run it as `example_broadcast [DEVICE]`, with a device such as vulkan or cpu. */
#include <stdio.h>
#include <surefoot/compute.h>

enum { kRows = 3 * 3 * 150, kColumns = 150 };

static float image[kRows][kColumns];
static float factors[kRows];

static void print_event(void* user_data, const sf_event* event) {
  (void)user_data;
  fprintf(stderr, "%s %s: %s\n", event->kind, event->device, event->reason);
}

int main(int argc, char** argv) {
  const size_t image_shape[] = {3, 3, 150, 150};
  const size_t factors_shape[] = {3, 3, 150, 1};
  const sf_post_op relu = {SF_POST_RELU, 0, 0};
  sf_compute_options options = SF_COMPUTE_OPTIONS_INIT;
  sf_compute* compute = NULL;
  const sf_compute_info* info = NULL;
  sf_tensor* a = NULL;
  sf_tensor* b = NULL;

  for (int row = 0; row < kRows; ++row) {
    factors[row] = (float)(row % 7 - 3);
    for (int column = 0; column < kColumns; ++column) image[row][column] = (float)((row + column) % 11 - 5);
  }

  options.device = argc > 1 ? argv[1] : NULL;
  options.on_event = print_event;
  sf_status status = sf_compute_create(&options, &compute);
  if (status == SF_OK) status = sf_compute_get_info(compute, &info);
  if (status == SF_OK) status = sf_tensor_wrap(compute, SF_TYPE_F32, image_shape, 4, image, &a);
  if (status == SF_OK) status = sf_tensor_wrap(compute, SF_TYPE_F32, factors_shape, 4, factors, &b);
  if (status == SF_OK) status = sf_binary(SF_BINARY_MULTIPLY, a, b, &relu, 1, a);

  if (status == SF_OK) {
    double sum = 0;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) sum += image[row][column];
    }
    printf("%s: the result sums to %.0f\n", info->device, sum);
  } else {
    fprintf(stderr, "%s\n", sf_last_error());
  }
  sf_tensor_free(a);
  sf_tensor_free(b);
  sf_compute_free(compute);
  return status != SF_OK;
}
